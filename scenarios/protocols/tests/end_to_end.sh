#!/usr/bin/env bash
# end_to_end.sh DETSIM_PROTOCOLS CASE: the two protocols, through the command line.
# shellcheck disable=SC2016  # The dollars in single quotes are for jq.
set -euo pipefail
detsim=$1
corpus=$(dirname "${BASH_SOURCE[0]}")/../corpus
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# expect STATUS ARG...: runs the program, and leaves its JSON in $out/printed.
expect() {
  local status=0
  "$detsim" "${@:2}" --json --out "$out" >"$out/printed" || status=$?
  [[ $status == "$1" ]] || fail "${*:2} exited $status, not $1: $(<"$out/printed")"
}

printed() { jq -er "$1" "$out/printed" || fail "$1 does not hold of $(<"$out/printed")"; }

# retime PERCENT KEYS: copies the corpus as if another build had written it, with the parameters
# that match KEYS scaled.
retime() {
  local file
  mkdir -p "$out/retimed"
  for file in "$corpus"/*.replay; do
    awk -v percent="$1" -v keys="$2" '
      /^build:/ { $0 = "build: \"other\"" }
      scaled { $2 = int($2 * percent / 100) }
      { scaled = $1 == "key:" && $2 ~ keys; print }' "$file" >"$out/retimed/$1-$(basename "$file")"
  done
}

case $2 in
  FixedPasses)
    for nemesis in 0 1; do expect 0 run --seeds 1..1000 --set nemesis=$nemesis; done
    ;;
  CorpusFailsOnItsVariants)
    "$detsim" list --json | jq -r '.scenarios[] | .name as $s | .variants[] | select(.breaks != [])
                                   | "\($s) \(.name) \(.breaks[0])"' | sort >"$out/listed"
    expect 1 replay "$corpus"
    printed 'all(.sweeps[]; .nearby_runs == 0)'
    printed '.failures[] | "\(.scenario) \(.variant) \(.invariant)"' | sort | diff "$out/listed" - ||
      fail "the corpus needs one replay for each faulty variant: see docs/systems/protocols.md"
    ;;
  CorpusOutlivesOtherTimers)
    retime 110 _ms
    expect 1 replay "$out/retimed"
    printed '(.failures | length) >= 0.9 * (.sweeps | length)'
    ;;
  MilestonesAimTheSearch)
    expect 1 run multi-paxos --variant unsynced-promise --set nemesis=1 --seeds 1..3000
    grep -q 'site: "milestone:' "$(printed '.failures[0].replay_file')" || fail "no aimed fault is left"
    ;;
  *) fail "there is no case $2" ;;
esac
