#!/usr/bin/env bash
# Compiles the tour once, against TensorFlow's own headers, links it to each library in turn, and
# compares what the two programs print. TensorFlow's output replaces tensorflow_output.txt, which
# is what ctest holds Ebb to.
#
#     tests/c_api/compare_with_tensorflow.sh BUILD_FOLDER [TENSORFLOW_ENVIRONMENT]
#
# The environment is by default the one that tests/bench/install_peers.sh makes.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
ebb=$(realpath -e "${1:?usage: $0 BUILD_FOLDER [TENSORFLOW_ENVIRONMENT]}/src/c_api")
tensorflow=${2:-$HOME/.cache/ebb-peers/tensorflow}
headers=("$tensorflow"/lib/python3.*/site-packages/tensorflow/include)
graphs=("$here/../../examples/c/spirals.pb" "$here/loop.pb")
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

cc -c -DTENSORFLOW_HEADERS -isystem "${headers[0]}" "$here"/tour/*.c
cc ./*.o -o with_ebb -L"$ebb" -Wl,-rpath,"$ebb" -lebb_c
cc ./*.o -o with_tensorflow -L"$tensorflow/lib" -Wl,-rpath,"$tensorflow/lib" \
  -Wl,--allow-shlib-undefined -ltensorflow_cc -ltensorflow_framework

TF_CPP_MIN_LOG_LEVEL=3 ./with_tensorflow "${graphs[@]}" >output.txt
cp output.txt "$here/tensorflow_output.txt"
"$here/same_output.sh" output.txt ./with_ebb "${graphs[@]}"
