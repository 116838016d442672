#!/usr/bin/env bash
# preemption.sh [LIMIT [STRATEGY...]]: prints the mean number of runs until each strategy finds each
# race of build/tests/racy_program, over 20 trials with disjoint ranges of LIMIT seeds.
set -euo pipefail
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../.ci/lib.sh"
cd "$root"

trials=20
limit=${1:-10000}
[[ $limit =~ ^[1-9][0-9]*$ ]] || die "the limit must be at least 1, not '$limit'"
strategies=("${@:2}")
((${#strategies[@]} > 0)) || strategies=(portfolio conflict pos pct random)
need_packages binutils jq
[[ -x build/bin/detsim && -x build/tests/racy_program ]] ||
  die "build the targets detsim and racy_program first"
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
# Looking up source lines would take longer than the search.
strip --strip-debug -o "$out/racy_program" build/tests/racy_program

# cell STRATEGY MODE THREADS: the mean of the trials that found the race, and their number if some
# did not.
cell() {
  local trial first seed status found=0 runs=0
  for ((trial = 0; trial < trials; ++trial)); do
    first=$((trial * 1000000 * (1 + limit / 1000000) + 1)) status=0
    build/bin/detsim exec --json --jobs 1 --no-shrink --out "$out" --strategy "$1" \
      --seeds "$first..$((first + limit - 1))" -- "$out/racy_program" "$2" "$3" \
      >"$out/json" 2>"$out/errors" || status=$?
    ((status != 0)) || continue
    seed=$(jq -e '.failures[0] | select(.message | test("status 3")) | .seed' "$out/json") ||
      die "$* gave something other than its race: $(cat "$out/errors")"
    found=$((found + 1)) runs=$((runs + seed - first + 1))
  done
  case $found in
    0) echo - ;;
    "$trials") echo $(((runs + found / 2) / found)) ;;
    *) echo "$(((runs + found / 2) / found)) ($found)" ;;
  esac
}

echo "| Program |$(printf ' %s |' "${strategies[@]}")"
echo "|---|$(printf -- '--:|%.0s' "${strategies[@]}")"
for program in "lost-update 2" "pair 100" "stages 100" "publish 100"; do
  row="| $program |"
  for strategy in "${strategies[@]}"; do
    row+=" $(cell "$strategy" "${program% *}" "${program#* }") |"
  done
  echo "$row"
done
