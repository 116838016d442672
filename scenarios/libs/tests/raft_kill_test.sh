#!/usr/bin/env bash
# raft_kill_test.sh PROGRAM: shows libraft's bugs on the real kernel, where strace does the killing.
set -euo pipefail
set -- "" "$1"
# shellcheck source=sim/posix/tests/cases.sh
source "$(dirname "$0")/../../../sim/posix/tests/cases.sh"

starts() { "$program" "$1" >output && shows "$2"; }

# kill_at CALLS FILE ARG...
kill_at() {
  ! strace -f -o /dev/null -P "$PWD/$3/$2" -e "inject=$1:signal=KILL" "$program" "$PWD/$3" "${@:4}" \
    >output 2>&1 || fail "it was not killed"
}

mkdir whole bootstrap truncation metadata
"$program" whole truncate >output
starts whole 'started with 2 servers'

kill_at rename,renameat,renameat2 tmp-0000000000000001-0000000000000001 bootstrap
starts bootstrap 'started with 0 servers'

kill_at unlink,unlinkat 0000000000000002-0000000000000003 truncation truncate
starts truncation 'unexpected closed segment'

# As a power loss leaves it on a file system that keeps a size without the data.
starts metadata 'started with 2 servers'
truncate -s 32 metadata/metadata2
starts metadata 'bad format version 0'
