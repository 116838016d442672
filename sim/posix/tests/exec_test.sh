#!/usr/bin/env bash
# exec_test.sh DETSIM PROGRAM CASE: runs one case below, as a user would, in a folder of its own.
# shellcheck disable=SC2317  # The cases are called by name.
set -euo pipefail
detsim=$1 program=$2
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

fail() {
  cat output
  echo "FAILED: $*"
  exit 1
}

# expect STATUS ARG...
expect() {
  local status=0
  "$detsim" "${@:2}" >output 2>&1 || status=$?
  ((status == $1)) || fail "detsim ${*:2} gave status $status, not $1"
}

shows() { grep -Eq -- "$1" output || fail "the output lacks: $1"; }

passes() { expect 0 exec --jobs 1 --seeds 1..100 -- "$program" "$@"; }

# finds MODE PATTERN...
finds() {
  expect 1 exec --jobs 1 --out "$1" -- "$program" "$1"
  for pattern in "${@:2}"; do shows "$pattern"; done
  expect 1 replay "$(find "$1" -name '*.replay' ! -name '*.original.*')" --trace
  shows "$2"
}

FindsALockOrderDeadlock() {
  finds lock-order 'wait for each other' 'held by program/thread-2, at plain_program.cc:[0-9]+'
  passes lock-order fixed
}

FindsALostWakeUp() {
  finds lost-wake-up "thread-1 waits for a signal in 'pthread_cond_wait'"
  passes lost-wake-up fixed
}

FindsACheckThenActRace() {
  finds check-then-act 'exited with status 3' 'the balance is -40'
  passes check-then-act fixed
}

ThreadsSleepSpinAndSynchronize() {
  for mode in sleep synchronize; do passes "$mode"; done
  expect 0 exec --jobs 1 --seed 1 -- "$program" spin
}

SocketsAndEventsWork() {
  for mode in sockets events; do passes "$mode"; done
}

FilesAreReadFromTheHostAndNeverWrittenToIt() {
  printf host >given
  passes files
  passes user
  [[ $(cat given) == host && ! -e made ]] || fail "the host's files changed"
}

EntropyAndTimeFollowTheSeed() {
  local seed draws=()
  for seed in 1 1 2; do
    expect 1 exec --seed "$seed" --no-shrink -- "$program" entropy
    shows 'drew [0-9]+ [0-9]+ at 1704067200'
    draws+=("$(grep drew output)")
  done
  [[ ${draws[0]} == "${draws[1]}" && ${draws[0]} != "${draws[2]}" ]] || fail "${draws[*]}"
}

CrashesAndEscapesAreFailures() {
  finds abort 'the process aborted' 'does not hold' 'Check'
  finds segfault 'null pointer'
  finds throw 'thread-1 threw std::runtime_error: thrown'
  finds fork 'called fork from plain_program.cc:[0-9]+'
}

RefusesWhatItCannotSimulate() {
  expect 2 exec -- ./absent
  shows 'no such file'
  printf '#!/bin/sh\ntouch ran\n' >script
  chmod +x script
  expect 2 exec -- ./script
  shows 'is a script'
  expect 2 exec -- "$program-static"
  shows 'statically linked'
  expect 2 exec
  shows 'name the program'
}

"$3"
