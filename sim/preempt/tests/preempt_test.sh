#!/usr/bin/env bash
# preempt_test.sh DETSIM PROGRAM CASE COMPILER LIBRARY_FOLDER: runs one case below, as a user would.
# shellcheck disable=SC2317  # The cases are called by name.
set -euo pipefail
compiler=$4 libraries=$5
# shellcheck source=sim/posix/tests/cases.sh
source "$(dirname "$0")/../../posix/tests/cases.sh"

# build_c_program [NAME [OPTION...]], with the C compiler that goes with the C++ one.
build_c_program() {
  local name=${1:-c_program}
  local cc=${compiler/clang++/clang}
  cc=${cc/%c++/cc}
  cc=${cc/g++/gcc}
  "$cc" -w -g -O1 -mcx16 -fsanitize=thread "${@:2}" -c "$sources/$name.c"
  "$cc" "$name.o" -L"$libraries" -ldetsim_preempt -o "$name"
}

FindsOneReaderAmongAHundredWriters() {
  local search=(exec --jobs 1 --seeds 1..500 --no-shrink -- "$program")
  expect 1 "${search[@]}" pair 100
  shows 'half a size'
  expect 1 "${search[@]}" stages 100
  shows 'the index lags'
  expect 1 "${search[@]}" publish 100
  shows 'ready without a port'
}

FindsARaceThatMainDoesNotWaitFor() {
  expect 1 exec --jobs 1 --seeds 1..200 --no-shrink -- "$program" unjoined 2
  shows 'an update was lost'
}

FindsALostUpdate() {
  expect 1 exec --jobs 1 -- "$program" lost-update 2
  shows 'an update was lost'
}

AFailureNamesTheReorderedLinesAndReplays() {
  expect 1 exec --jobs 1 --strategy conflict --set stall_ms=0 -- "$program" pair 2
  shows "reordered .*write at $(place_of 'height = 480')"
  expect 1 replay "$(shrunk_replay out)" --trace
  shows 'half a size'
}

FindsAReadOfFreedMemory() {
  expect 1 exec --jobs 1 -- "$program" pop 2
  shows "'read' by .* at $(place_of 'top->next') uses memory that was freed by .* at $(place_of 'delete top')"
}

CorrectedProgramsPass() {
  for mode in pair stages publish lost-update pop; do
    expect 0 exec --jobs 1 --seeds 1..100 -- "$program" "$mode" 3 fixed
  done
}

SpinLoopsMakeProgress() {
  for strategy in random pct pos conflict; do
    expect 0 exec --jobs 1 --strategy "$strategy" --seeds 1..4 -- "$program" spin 2
  done
}

# The determinism guard repeats some of these seeds on another heap.
ReusedMemoryDoesNotSwayTheSearch() {
  for strategy in pos conflict; do
    expect 0 exec --jobs 1 --strategy "$strategy" --seeds 1..32 -- "$program" churn 3
  done
}

RunsNativelyWithoutDetsim() {
  "$program" spin 2
  "$program" churn 8
  "$program" lost-update 8 fixed
}

ACProgramNeedsOnlyTheLibrary() {
  build_c_program
  ./c_program
  expect 0 exec --jobs 1 --seeds 1..50 -- ./c_program
}

EveryStrategySeesAccesses() {
  build_c_program
  for strategy in portfolio random pct pos conflict guided; do
    expect 1 exec --jobs 1 --strategy "$strategy" -- ./c_program racy
    shows '(read|write) at c_program.c:[0-9]+'
  done
}

AReplaySurvivesARebuild() {
  build_c_program rebuilt_program -DADD=Add
  expect 1 exec --jobs 1 --strategy conflict --set stall_ms=0 -- ./rebuilt_program
  local file
  file=$(shrunk_replay out)
  build_c_program rebuilt_program -DADD=Add -DUNRELATED
  expect 1 replay "$file" --json
  shows '"unused_deviations": 0'
  shows '"nearby_runs": 0'
}

AReplayThatNoLongerFitsIsFollowedByAFreshSearch() {
  build_c_program rebuilt_program -DADD=Add
  expect 1 exec --jobs 1 --strategy conflict --set stall_ms=0 -- ./rebuilt_program
  local file
  file=$(shrunk_replay out)
  build_c_program rebuilt_program -DADD=Renamed -DUNRELATED
  expect 1 replay --jobs 1 --out again "$file"
  expect 1 replay "$(shrunk_replay again)"
  shows 'Reproduced exactly'
  build_c_program rebuilt_program -DADD=Renamed -DFIXED
  expect 0 replay --jobs 1 "$file"
  shows 'fits this build, so detsim searched afresh: 2,000 seeds passed'
}

"$3"
