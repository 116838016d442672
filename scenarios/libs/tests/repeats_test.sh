#!/usr/bin/env bash
# repeats_test.sh DETSIM_LIBS SCENARIO [VARIANT]: a library's runs are the same in another invocation, which
# has one processor and more jobs. So is a failure of the variant.
set -euo pipefail
# shellcheck source=sim/posix/tests/cases.sh
source "$(dirname "$0")/../../../sim/posix/tests/cases.sh"

expect_same_hash run --seeds 1..5 "$2"
if (($# > 2)); then
  expect 1 run "$2" --variant "$3" --jobs 1 --no-shrink
  expect 1 replay "$(shrunk_replay out)"
fi
