#!/usr/bin/env bash
# From a fresh Debian 12+ or Ubuntu 24.04+ to a trained model, or to a passing test suite.
set -euo pipefail

usage() {
  cat <<'EOF'
usage: ./run.sh train [FLAG...]       Train on Fashion-MNIST; --help lists the flags.
       ./run.sh test [CTEST_FLAG...]  Run the tests; -L gradients picks the gradient suite.
       ./run.sh gpu [CHECK...]        On a GPU, run the CHECKs: tests, sanitizer, speed, or all.
       ./run.sh deps [PACKAGE...]     Only install what these need, and any PACKAGE.

The first three install the packages that are missing, then build in Release, in build/.
EBB_CMAKE_FLAGS adds flags for cmake, and CMAKE_BUILD_PARALLEL_LEVEL sets the number of jobs.
EOF
}

root=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
build=$root/build
build_packages=(g++ cmake make ninja-build libcli11-dev libeigen3-dev libfmt-dev libhwy-dev
  nlohmann-json3-dev zlib1g-dev)
test_packages=(libbenchmark-dev libgmock-dev libgtest-dev librapidcheck-dev)
# For the optional libraries, finetune_gpt2 and a few tests. A build can leave those out.
optional_packages=(graphviz libopenmpi-dev libpcre2-dev libprotobuf-dev locales openmpi-bin
  pkgconf protobuf-compiler)
data_package=dataset-fashion-mnist

say() { echo "run.sh: $*" >&2; }

# Prints those of the given packages that are not installed.
missing() {
  local package
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      echo "$package"
  done
}

install_missing() {
  if ! command -v apt-get >/dev/null; then
    say "there is no apt-get here, so assuming that you have the equivalents of: $*"
    return
  fi
  local wanted apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q)
  mapfile -t wanted < <(missing "$@")
  ((${#wanted[@]} > 0)) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      say "packages are missing, and there is no sudo. As root, run: apt-get install ${wanted[*]}"
      exit 1
    fi
    apt=(sudo "${apt[@]}")
  fi
  say "installing what is missing: ${wanted[*]}"
  # One unreachable repository fails the update, though the others may have all that is needed.
  "${apt[@]}" update >&2 || true
  if ! "${apt[@]}" install -y --no-install-recommends "${wanted[@]}" >&2; then
    say "could not install them. Ebb needs Debian 12+, or Ubuntu 24.04+ with \"universe\" enabled."
    exit 1
  fi
}

# A job for each core, as long as each has a gigabyte.
job_count() {
  local cores gigabytes
  cores=$(nproc)
  gigabytes=$(awk '/^MemAvailable/ { print int($2 / 2 ^ 20) }' /proc/meminfo)
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((gigabytes < 1 ? 1 : gigabytes < cores ? gigabytes : cores))}"
}

# Arguments: whether to configure the tests (ON or OFF), and the target to build.
compile() {
  local flags
  read -ra flags <<<"${EBB_CMAKE_FLAGS:-}"
  # Unlike -G, this leaves a folder that already has a generator as it is.
  if command -v ninja >/dev/null; then export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}; fi
  cmake -S "$root" -B "$build" --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
    -DEBB_BUILD_EXAMPLES=ON -DEBB_BUILD_TESTS="$1" "${flags[@]}" >&2
  cmake --build "$build" --target "$2" --parallel "$(job_count)" >&2
}

action=${1:-}
shift || true
case $action in
  train)
    packages=("${build_packages[@]}")
    [[ " $* " =~ \ (--data[\ =]|--help\ |-h\ ) ]] || packages+=("$data_package")
    install_missing "${packages[@]}"
    tests=OFF # Training needs none, but a folder that can have them keeps them.
    [[ -n $(missing "${test_packages[@]}") ]] || tests=ON
    compile "$tests" fashion_mnist
    exec "$build/examples/fashion_mnist" "$@"
    ;;
  test)
    install_missing "${build_packages[@]}" "${test_packages[@]}" "${optional_packages[@]}"
    EBB_CMAKE_FLAGS="-DEBB_WITH_PROTOBUF=ON ${EBB_CMAKE_FLAGS:-}" compile ON all
    export CTEST_PARALLEL_LEVEL=${CTEST_PARALLEL_LEVEL:-$(job_count)}
    exec ctest --test-dir "$build" --output-on-failure --no-tests=error "$@"
    ;;
  gpu)
    install_missing "${build_packages[@]}" "${test_packages[@]}"
    EBB_CMAKE_FLAGS="-DEBB_WITH_CUDA=ON ${EBB_CMAKE_FLAGS:-}" compile ON gpu_checks
    exec "$root/tests/backends/cuda/check_gpu.sh" "$build" "$@"
    ;;
  deps)
    install_missing "${build_packages[@]}" "${test_packages[@]}" "${optional_packages[@]}" \
      "$data_package" "$@"
    ;;
  -h | --help | help)
    usage
    ;;
  *)
    usage >&2
    exit 2
    ;;
esac
