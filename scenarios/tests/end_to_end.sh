#!/usr/bin/env bash
# end_to_end.sh DETSIM CASE: the bundled scenarios, through the command line.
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

# expect STATUS ARG...: runs detsim, and leaves what it printed in $out/printed.
expect() {
  local status=0
  "$detsim" "${@:2}" >"$out/printed" || status=$?
  [[ $status == "$1" ]] || fail "detsim ${*:2} exited $status, not $1: $(<"$out/printed")"
}

printed() { jq -er "$1" "$out/printed" || fail "$1 does not hold of $(<"$out/printed")"; }

# finds SCENARIO VARIANT INVARIANT MESSAGE [TRACE]: a search fails so, shrinks to at most two
# deviations, and replays exactly in a new process. The last two arguments are regular expressions.
# A bug can have several causes, so one of the first five failures must have that trace.
finds() {
  local file hash seed=0
  for _ in {1..5}; do
    expect 1 run "$1" --variant "$2" --seeds $((seed + 1))..2000 --out "$out" --json
    printed ".failures[0] | .invariant == \"$3\" and .deviations <= 2 and (.message | test(\"$4\"))"
    seed=$(printed '.failures[0].seed')
    file=$(printed '.failures[0].replay_file')
    hash=$(printed '.failures[0].trace_hash')
    expect 1 replay "$file" --json
    printed ".trace_hash == \"$hash\" and .failures[0].invariant == \"$3\""
    expect 1 replay "$file" --trace
    if grep -qE "${5:-FAIL}" "$out/printed"; then return; fi
  done
  fail "the trace lacks ${5:-FAIL}: $(<"$out/printed")"
}

lost_start='dropped .* -> reaper.*Notification\{kind: START'

case $2 in
  LostStart)
    finds repair-timestamps start-on-notification no-refused-transition 'no start' "$lost_start"
    ;;
  EndWithoutStart)
    finds repair-timestamps relaxed-preconditions rows-readable 'no start' "$lost_start"
    ;;
  CrossAccountRecovery)
    for variant in upstream-before-fix no-account-check; do
      finds backfill-recovery $variant tenant-isolation \
        'keyspace account[12] .* index by_.* belongs to account [12]'
    done
    ;;
  VanishedDirectory)
    finds hold-release no-vanished-release marker-last 'a hold on sst/.*vanished because'
    ;;
  UntimelyBackups) expect 1 replay "$corpus/../holds/untimely.replay" --out "$out" ;;
  ExemptionsAreCounted)
    expect 0 run hold-release --seeds 1..20 --out "$out" --json
    runs=$(printed '.sweeps[0].sometimes["exempt: a task has had no timely backup"]')
    expect 0 run hold-release --seeds 1..20 --out "$out"
    grep -qE " $runs runs?: a task has had no timely backup" "$out/printed" || fail "$(<"$out/printed")"
    ;;
  OldShardsDoNotHideAFailure)
    sweep=(run repair-timestamps --variant start-on-notification --no-shrink --out "$out")
    for shard in 0/2 1/2; do expect 0 run repair-timestamps --seeds 1..2 --shard $shard --out "$out"; done
    expect 1 "${sweep[@]}" --json
    printed '.failures[0] | "\(.invariant) (\(.place))"' >"$out/known"
    expect 1 merge "$out" --out "$out/merged"
    expect 0 "${sweep[@]}" --seed "$(grep -oPm1 'seed \K[0-9]+' "$out/printed")" --known "$out/known"
    ;;
  EveryVariantBehavesAsListed) expect 0 check ;;
  CorpusFailsOnItsVariants)
    expect 0 list --json
    printed '.scenarios[] | .name as $s | .variants[] | select(.breaks != [])
             | "\($s) \(.name) \(.breaks[0])"' | sort >"$out/listed"
    expect 1 replay "$corpus" --out "$out" --json
    printed 'all(.sweeps[]; .nearby_runs == 0)'
    printed '.failures[] | "\(.scenario) \(.variant) \(.invariant)"' | sort | diff "$out/listed" - ||
      fail "the corpus needs one replay for each faulty variant: run scenarios/corpus/pin.sh"
    ;;
  CorpusPassesOnFixed) expect 0 replay "$corpus" --variant fixed --out "$out" ;;
  JobsDoNotChangeTheTraceHash)
    expect 0 run --seeds 1..200 --jobs 1 --out "$out" --json
    hash=$(printed .trace_hash)
    expect 0 run --seeds 1..200 --jobs 2 --out "$out" --json
    printed ".trace_hash == \"$hash\""
    ;;
  *) fail "there is no case $2" ;;
esac
