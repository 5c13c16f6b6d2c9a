#!/usr/bin/env bash
# Runs a command and compares what it prints with a file, word for word. Numbers with a decimal
# point may differ by a relative 1e-5 or an absolute 1e-6.
#
#     same_output.sh EXPECTED COMMAND [ARGUMENT...]
set -euo pipefail
expected=$1
shift
"$@" | awk -v file="$expected" '
  function abs(x) { return x < 0 ? -x : x }
  function is_real(word) { return word ~ /^-?[0-9]+\.[0-9]*(e[-+][0-9]+)?$/ }
  function same(line, wanted,    a, b, count, i) {
    count = split(line, a)
    if (count != split(wanted, b)) return 0
    for (i = 1; i <= count; ++i) {
      if (a[i] "" == b[i] "") continue
      if (!is_real(a[i]) || !is_real(b[i])) return 0
      if (abs(a[i] - b[i]) > 1e-6 + 1e-5 * abs(b[i])) return 0
    }
    return 1
  }
  {
    if ((getline wanted < file) <= 0) wanted = "(nothing)"
    if (!same($0, wanted)) {
      printf "line %d\n  expected: %s\n  but got:  %s\n", NR, wanted, $0
      ++differences
    }
  }
  END {
    while ((getline wanted < file) > 0) ++missing
    printf "%d lines: %d differ, and %d more are missing\n", NR, differences, missing
    exit differences + missing > 0
  }'
