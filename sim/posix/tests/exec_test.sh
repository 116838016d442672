#!/usr/bin/env bash
# exec_test.sh DETSIM PROGRAM CASE: runs one case below, as a user would, in a folder of its own.
# shellcheck disable=SC2317  # The cases are called by name.
set -euo pipefail
# shellcheck source=sim/posix/tests/cases.sh
source "$(dirname "$0")/cases.sh"

passes() { expect 0 exec --jobs 1 --seeds 1..100 -- "$program" "$@"; }

# finds 'MODE [ARGUMENT]' PATTERN...
finds() {
  local words
  read -ra words <<<"$1"
  expect 1 exec --jobs 1 --out "$1" -- "$program" "${words[@]}"
  for pattern in "${@:2}"; do shows "$pattern"; done
  expect 1 replay "$(shrunk_replay "$1")" --trace
  shows "$2"
}

FindsALockOrderDeadlock() {
  finds lock-order 'wait for each other' 'held by program/thread-2, at plain_program.cc:[0-9]+'
  # The two locks are taken through the same function of the standard library.
  shows "mutex_lock at $(place_of 'lock_guard inner')"
  passes lock-order fixed
}

APlaceIsAnOffsetIfNoLineCanBeFound() {
  objcopy --strip-debug "$program" stripped
  expect 1 exec --jobs 1 -- ./stripped lock-order
  shows 'held by program/thread-2, at program\+0x[0-9a-f]+$'
}

# libdw's client of debuginfod would set up OpenSSL for later runs, and might ask a server.
DebugFilesAreFoundOnlyOnTheMachine() {
  objcopy --only-keep-debug "$program" apart.debug
  objcopy --strip-debug --add-gnu-debuglink=apart.debug "$program" stripped
  expect 1 exec --jobs 1 --no-shrink -- ./stripped lock-order
  shows 'held by program/thread-2, at plain_program.cc:[0-9]+'
  rm apart.debug
  LD_DEBUG=libs expect 1 exec --jobs 1 --no-shrink -- ./stripped lock-order
  shows 'find library=libdw'
  ! grep -q debuginfod output || fail "the client of debuginfod was looked for"
}

# debug STEP: runs the command that `replay --break-at` advises.
debug() {
  local command
  expect 2 replay "$(shrunk_replay out)" --break-at "$1"
  command=$(sed -n 's/.*needs a debugger: gdb //p' output)
  eval "gdb -nx -batch -iex 'set debuginfod enabled off' ${command/--args/-ex backtrace --args}" >output 2>&1
}

GdbStopsAtAStepAndAtAFault() {
  gdb -nx -batch -ex run /bin/true &>/dev/null || return 0
  expect 1 exec --jobs 1 --no-shrink -- "$program" segfault
  debug 2
  shows 'signal SIGTRAP'
  shows ' in main '
  debug 1000
  shows 'signal SIGTRAP'
  shows 'std::thread::_State_impl'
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

ALoopWithoutCallsWaitsForOtherThreads() {
  expect 0 exec --jobs 1 --seeds 1..8 -- "$program" spin-in-place fixed
  finds spin-in-place "waits for a change to memory in 'spin loop' at $(place_of 'serving != ticket')"
  expect 0 exec --jobs 1 --seed 1 -- "$program" count-in-place
}

ARunSeesNothingOfTheOneBefore() {
  local part forked
  for part in globals library stacks heaps added replaced much; do
    forked=$("$detsim" exec --isolate --seeds 1..20 -- "$program-leftovers" "$part" | grep 'Trace hash')
    expect 0 exec --jobs 1 --seeds 1..20 -- "$program-leftovers" "$part"
    shows "$forked"
  done
}

# The minor page faults of this shell's children.
page_faults() { cut -d ' ' -f 11 "/proc/$$/stat"; }

AWorkerIsRestoredAndNotForkedAnew() {
  local start restored forked
  start=$(page_faults)
  expect 0 exec --jobs 1 --seeds 1..500 -- "$program" lost-wake-up fixed
  restored=$(($(page_faults) - start))
  expect 0 exec --jobs 1 --seeds 1..500 --isolate -- "$program" lost-wake-up fixed
  forked=$(($(page_faults) - start - restored))
  ((3 * restored < forked)) || fail "$restored page faults, against $forked with --isolate"
}

FindsUsesOfFreedMemory() {
  local freed='freed by program/main at plain_program.cc:[0-9]+'
  finds 'use-after-free lock' "'pthread_mutex_lock' by program/thread-1 .* uses memory that was $freed"
  finds 'use-after-free delete' "'free' by .* uses memory that was freed"
  finds 'use-after-free write' "written to after it was $freed"
  expect 0 exec --jobs 1 --seeds 1..10 --set check_heap=0 -- "$program" use-after-free write
}

ThreadsMayRunAsTheProcessExits() {
  finds early-return '!returning does not hold'
  passes early-return fixed
}

TheCInterfacesToThreadsWork() {
  program+=-c
  for mode in c11 cancel join-main exit-twice ask; do passes "$mode"; done
  finds spin-lock 'main waits for a spin lock'
}

SocketsAndEventsWork() {
  for mode in sockets socket-pair events; do passes "$mode"; done
}

InterruptionsAreDecisionsIfTheyAreAskedFor() {
  local run=(exec --jobs 1 --set interruptions=1)
  expect 1 "${run[@]}" --out read -- "$program" interrupted read
  shows "EINTR from read at"
  expect 1 replay "$(shrunk_replay read)"
  expect 1 "${run[@]}" -- "$program" interrupted write
  shows "cut short +program/main's write of 8 bytes"
  expect 0 "${run[@]}" --seeds 1..100 -- "$program" interrupted fixed
  passes interrupted read
  passes interrupted write
}

FindsBugsWithSignals() {
  finds broken-pipe 'signal 13: Broken pipe'
  finds await-signal "waits for a signal in 'pause'"
  passes broken-pipe fixed
  passes await-signal fixed
}

FilesAreReadFromTheHostAndNeverWrittenToIt() {
  printf host >given
  passes files
  passes user
  [[ $(cat given) == host && ! -e made ]] || fail "the host's files changed"
}

CallsOfNewerKernelsWorkOrAreAbsent() {
  passes newer-calls
}

EntropyAndTimeFollowTheSeed() {
  local seed draws=()
  for seed in 1 1 2; do
    expect 1 exec --seed "$seed" --no-shrink -- "$program" entropy
    shows 'drew( [0-9]+){4,6} at 1704067200'
    draws+=("$(grep drew output)")
  done
  [[ ${draws[0]} == "${draws[1]}" && ${draws[0]} != "${draws[2]}" ]] || fail "${draws[*]}"
}

CrashesAndEscapesAreFailures() {
  finds abort 'the process aborted' 'does not hold' 'Check'
  finds segfault 'null pointer'
  finds throw 'thread-1 threw std::runtime_error: thrown'
  finds fork 'called fork from plain_program.cc:[0-9]+'
  finds inotify 'called inotify_init from'
}

NothingOfTheHostOrTheHarnessShows() {
  program+=-isolation
  for mode in memory machine cycles loader allocator; do
    expect_same_hash exec --seeds 1..5 -- "$program" "$mode"
  done
}

TheHarnessLeavesAProgramsAllocatorAlone() {
  for mode in memory loader; do expect_same_hash exec --seeds 1..5 -- "$program-allocator" "$mode"; done
}

FindsMisusesOfTheHeap() {
  program+=-isolation
  finds reuse 'does not hold' 'reused +the addresses that program frees'
  finds overflow 'a block of 10 bytes was written to beyond its end'
  finds free-middle 'a pointer that malloc did not return'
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
