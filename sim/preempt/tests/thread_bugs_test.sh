#!/usr/bin/env bash
# thread_bugs_test.sh DETSIM WAITING_PROGRAM CASE COMPILER_ID: runs one case below, as a user would.
# shellcheck disable=SC2317  # The cases are called by name.
set -euo pipefail
compiler=$4
# shellcheck source=sim/posix/tests/cases.sh
source "$(dirname "$0")/../../posix/tests/cases.sh"

options=()

# finds CASE PATTERN...
finds() {
  expect 1 exec --jobs 1 --no-shrink "${options[@]}" -- "$program" "$1"
  for pattern in "${@:2}"; do shows "$pattern"; done
}

# passes LAST_SEED ARG...
passes() { expect 0 exec --jobs 1 --seeds "1..$1" "${options[@]}" -- "$program" "${@:2}"; }

count_bugs() { grep -Ec '^(FAIL|KNOWN) ' output; }

EachRaceIsFoundAndNoFixedCaseHasOne() {
  program=${program%/*}/detector_program options=(--set check_races=1)
  local names
  names=$("$program")
  [[ -n $names ]] || fail "there are no cases"
  for name in $names; do
    finds "$name" 'data-race: '
    passes 16 "$name" fixed
  done
}

ARaceShowsBothStacksAndReplays() {
  program=${program%/*}/detector_program
  passes 8 WriteAfterStart
  expect 1 exec --jobs 1 --set check_races=1 -- "$program" WriteAfterStart
  expect 1 replay "$(shrunk_replay out)"
  shows 'Reproduced exactly'
  shows "the global '.*payload'"
  shows "in .*Read.*  $(place_of 'int Read(')"
  shows "in .*  $(place_of 'std::thread reader(')"
  shows "in .*Write.*  $(place_of 'void Write(')"
  shows 'in .*WriteAfterStart'
}

APassSaysIfNoCodeWasCheckedForRaces() {
  program=${program%/*}/plain_program options=(--set check_races=1)
  passes 2 synchronize
  shows 'never reached: check_races sees'
}

FindsUsesOfLocksWhoseLivesHaveEnded() {
  finds GlobalMutex 'use-after-destroy: .* uses a mutex that was destroyed by program/main'
  finds PooledCondition 'a condition variable that was destroyed' "in .*  $(place_of '{ slot.reset(); }')"
  finds ReadWriteLock 'a read-write lock that was destroyed'
  finds Semaphore "'sem_post' by .* uses a semaphore that was destroyed"
  finds ReturnedMutex 'use-after-destroy: .* uses a mutex'
  finds MutexOfEndedThread 'use-after-destroy: .* uses a mutex'
  finds DestroyUnderWaiter 'destroys a condition variable on which program/thread-1 is waiting'
  for name in GlobalMutex PooledCondition ReadWriteLock Semaphore ReturnedMutex MutexOfEndedThread \
    DestroyUnderWaiter; do
    passes 50 "$name" fixed
  done
}

AWeakCompareExchangeCanFail() {
  # clang instruments a weak one as a strong one.
  if [[ $compiler == GNU ]]; then finds WeakTryLock 'a free lock was refused' 'failed spuriously'; fi
  passes 30 WeakTryLock fixed
}

APassNamesTheTimeoutsThatNeverFired() {
  passes 20 LatePoll
  shows "never fired in the timed waits at $(place_of 'poll(&readable'); .* --set timeouts=1"
}

ATimeoutIsADecision() {
  options=(--set timeouts=1)
  finds LateFuture 'gave up on the answer' 'At 3600\.' 'timed out  program/main'
  finds LateLock 'two are inside'
  finds LatePoll 'took a slow writer'
  for name in LateFuture LateLock LatePoll; do
    passes 40 "$name" fixed
    if grep -q 'never fired' output; then fail "a timeout of $name never fired"; fi
  done
}

FindsAStuckWaitBesideTickers() {
  finds MissingPost 'stuck-wait: program/thread-3 has waited' "in .*  $(place_of 'sem_wait(&posts)')"
  finds PolledForStuckThread 'stuck-wait: program/thread-1 has waited'
  options=(--set stuck_after=1000 --set max_steps=100000)
  finds FastPollForStuckThread 'stuck-wait: program/thread-1 has waited'
  echo step-limit >known
  options=(--known known)
  passes 1 MissingPost
}

LongWaitsThatEndPass() {
  passes 2 SleepBesideTicker
  finds SlowCount 'raise the setting stuck_after'
  options=(--set stuck_after=13000)
  passes 1 SlowCount
}

TwoCyclesBehindOneFunctionAreTwoBugs() {
  options=(--seeds 1..150 --keep-going --strategy random)
  finds TwoCycles 'taken for reading' "in .*Debit.*  $(place_of 'void Debit')" 'in .*Rename'
  (($(count_bugs) == 2)) || fail "these are not two bugs"
  local places
  places=$(sed -nE 's/^  deadlock: .*\((program\+.*)\)$/deadlock \1/p' output)
  head -1 <<<"$places" >known
  options+=(--known known)
  finds TwoCycles '^KNOWN '
  # A line that has the place of the wait alone.
  echo "${places%% via *}" >known
  expect 0 exec --jobs 1 --no-shrink "${options[@]}" -- "$program" TwoCycles
}

ADeadlockShowsWhereAnEndedThreadTookTheLock() {
  finds ForgottenUnlock 'ended without releasing it' "in .*  $(place_of 'mutex.lock(), usleep')"
}

"$3"
