#!/usr/bin/env bash
# Fails unless a library exports exactly the functions that a header declares.
#
#     check_exports.sh NM LIBRARY HEADER
set -euo pipefail
exported=$("$1" --dynamic --defined-only "$2" | awk '{ print $NF }' | sort)
declared=$(grep -vE '^ *(//|#|typedef)' "$3" | grep -oE '\bTF_[A-Za-z]+\(' | tr -d '(' | sort)
diff <(echo "$declared") <(echo "$exported")
echo "$(wc -l <<<"$exported") functions, all declared"
