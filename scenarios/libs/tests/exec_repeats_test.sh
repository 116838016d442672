#!/usr/bin/env bash
# exec_repeats_test.sh DETSIM PROGRAM [ARG...]: the program passes under `exec`, and its runs are the
# same in another invocation, which has one processor and more jobs.
set -euo pipefail
# shellcheck source=sim/posix/tests/cases.sh
source "$(dirname "$0")/../../../sim/posix/tests/cases.sh"

expect_same_hash exec --seeds 1..4 -- "$program" "${@:3}"
