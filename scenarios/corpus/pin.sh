#!/usr/bin/env bash
# Pins a shrunk replay for each faulty variant that has none. To renew one, delete it first.
set -euo pipefail
corpus=$(dirname "${BASH_SOURCE[0]}")
detsim=${1:-$corpus/../../build/bin/detsim}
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
      --no-shrink --out "$out" --json >"$out/json" 2>/dev/null || true
    found=$(jq -er --arg name "$defining" \
      'first(.failures[] | select(.invariant == $name)).replay_file' "$out/json")
    "$detsim" shrink "$found" >/dev/null || (($? == 1))
    cp "$found" "$pinned"
    echo "$pinned"
  done
