#!/usr/bin/env bash
# raft_fixture_test.sh PROGRAM: shows libraft's bugs of replication on its own cluster for tests, and
# that each workaround avoids its bug.
set -euo pipefail
set -- "" "$1"
# shellcheck source=sim/posix/tests/cases.sh
source "$(dirname "$0")/../../../sim/posix/tests/cases.sh"

! LIBRAFT_TRACE=1 "$program" log-from-the-start >output 2>&1 || fail "the follower went on"
shows 'No log entries found at index 1'
"$program" log-from-the-start workaround >output 2>&1 || fail "the follower did not catch up"

# says BUG TEXT
says() {
  "$program" "$1" >output
  shows "$2"
  "$program" "$1" workaround >output
  [[ ! -s output ]] || fail "the workaround does not avoid $1"
}

says reply-to-nobody 'sends to a null address'
says stale-tail-counted 'commits an entry that no other server has'
