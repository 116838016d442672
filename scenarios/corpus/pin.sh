#!/usr/bin/env bash
# pin.sh [PROGRAM [FOLDER [OPTION...]]]: pins a shrunk replay for each faulty variant that has none.
# To renew one, delete it first. The options go to the search.
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
detsim=${1:-$here/../../build/bin/detsim}
corpus=${2:-$here}
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

"$detsim" list --json |
  jq -r '.scenarios[] | .name as $s | .variants[] | select(.breaks != [])
         | "\($s) \(.name) \(.breaks | join(" "))"' |
  while read -r scenario variant defining others; do
    pinned=$corpus/$scenario-$variant.replay
    [[ ! -e $pinned ]] || continue
    # The search goes past the variant's other invariants.
    tr ' ' '\n' <<<"$others" >"$out/known"
    "$detsim" run "$scenario" --variant "$variant" --seeds 1..20000 --known "$out/known" \
      --no-shrink --out "$out" --json "${@:3}" >"$out/json" 2>/dev/null || true
    found=$(jq -er --arg name "$defining" \
      'first(.failures[] | select(.invariant == $name)).replay_file' "$out/json") || {
      echo "$scenario/$variant was not found" >&2
      continue
    }
    "$detsim" shrink "$found" >/dev/null || (($? == 1))
    cp "$found" "$pinned"
    echo "$pinned"
  done
