#!/usr/bin/env bash
# Everything that needs a real GPU, on programs that are already built. ./run.sh gpu calls it.
#
#     check_gpu.sh BUILD [tests] [sanitizer] [speed]
#
# Without a choice, it does all three. The last needs a python3 with PyTorch and JAX for CUDA.
set -uo pipefail
tests=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../..
programs=${1:?name the build folder}/tests
shift
replay=$programs/conformance/replay
bench=$programs/bench/bench
workloads=(linreg rollout embedding mlp pinn lstm cnn gpt)
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# Shows the last line that a command prints, or all of them if it fails or hangs.
run_one() {
  local said
  if said=$(timeout 240 bash -c "$1" 2>&1); then
    tail -n 1 <<<"$said"
  else
    printf 'FAILED: %s\n%s\n' "$1" "$said"
    return 1
  fi
}
export -f run_one

# Runs each line of its input, one for each core.
in_parallel() {
  # shellcheck disable=SC2016
  xargs -d '\n' -n 1 -P "$(nproc)" bash -c 'run_one "$0"'
}

check_tests() {
  cat "$tests"/conformance/cases/*.jsonl | split -n r/16 - "$scratch/cases."
  local part
  {
    for part in {0..7}; do
      echo "EBB_TEST_GRAPHS=20 GTEST_TOTAL_SHARDS=8 GTEST_SHARD_INDEX=$part ${programs@Q}/backends/cuda/cuda_test --gtest_brief=1"
    done
    for part in "$scratch"/cases.*; do echo "${replay@Q} --backend cuda ${part@Q}"; done
  } | in_parallel
}

check_sanitizer() {
  local tool workload file
  # It refuses some virtual machines.
  compute-sanitizer --error-exitcode 1 "$bench" linreg --backend cuda --seconds 0.01 || return
  {
    for tool in memcheck racecheck; do
      for workload in "${workloads[@]}"; do
        echo "compute-sanitizer --tool $tool --error-exitcode 1 ${programs@Q}/backends/cuda/cuda_test --gtest_filter=Training.*/$workload"
      done
    done
    for file in "$tests"/conformance/cases/*.jsonl; do
      echo "compute-sanitizer --error-exitcode 1 ${replay@Q} --backend cuda --sample 20 ${file@Q}"
    done
  } | in_parallel
}

check_speed() {
  local scale status=0
  for scale in 1 10; do
    python3 "$tests/bench/compare.py" "$bench" --backend cuda --threads 4 --peers torch-graph,jax \
      --scale "$scale" --rounds 1 || status=1
  done
  return "$status"
}

"$bench" linreg --backend cuda --seconds 0.01 >/dev/null || exit # It says why there is no GPU.
failed=()
(($# > 0)) || set -- tests sanitizer speed
for check; do
  echo "== $check"
  "check_$check" || failed+=("$check")
done
if ((${#failed[@]} > 0)); then
  echo "check_gpu.sh: failed: ${failed[*]}" >&2
  exit 1
fi
