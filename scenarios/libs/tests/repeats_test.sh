#!/usr/bin/env bash
# repeats_test.sh DETSIM_LIBS SCENARIO VARIANT: a library's runs are the same in a newly executed
# process, where the kernel has laid out memory differently.
set -euo pipefail
# shellcheck source=sim/posix/tests/cases.sh
source "$(dirname "$0")/../../../sim/posix/tests/cases.sh"

trace_hash() { "$detsim" run "$1" --seeds 1..10 --jobs 1 --json | jq -er .trace_hash; }

expect 1 run "$2" --variant "$3" --jobs 1 --no-shrink
expect 1 replay "$(shrunk_replay out)"
first=$(trace_hash "$2")
second=$(trace_hash "$2")
[[ $first == "$second" ]] || fail "the trace hashes differ: $first, $second"
