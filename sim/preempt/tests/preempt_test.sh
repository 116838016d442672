#!/usr/bin/env bash
# preempt_test.sh DETSIM PROGRAM CASE COMPILER LIBRARY_FOLDER: runs one case below, as a user would.
# shellcheck disable=SC2317  # The cases are called by name.
set -euo pipefail
detsim=$1 program=$2 compiler=$4 libraries=$5
sources=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# gives STATUS ARG...: runs detsim, and keeps what it printed in `log`.
gives() {
  local actual=0
  "$detsim" "${@:2}" >log 2>&1 || actual=$?
  ((actual == $1)) || { cat log && echo "FAILED: detsim ${*:2} gave $actual, not $1" && exit 1; }
}

logged() { grep -Eq -- "$1" log || { cat log && echo "FAILED: nothing matches $1" && exit 1; }; }

# The place of the line of the C++ program that has this text.
place_of() { echo "racy_program.cc:$(grep -nF -- "$1" "$sources/racy_program.cc" | cut -d: -f1)"; }

# With the C compiler that goes with the C++ one.
build_c_program() {
  local cc=${compiler/clang++/clang}
  cc=${cc/%c++/cc}
  cc=${cc/g++/gcc}
  "$cc" -w -g -O1 -mcx16 -fsanitize=thread -c "$sources/c_program.c"
  "$cc" c_program.o -L"$libraries" -ldetsim_preempt -o c_program
}

FindsOneReaderAmongAHundredWriters() {
  local search=(exec --jobs 1 --strategy conflict --seeds 1..2000 --no-shrink -- "$program")
  gives 1 "${search[@]}" pair 100
  logged 'half a size'
  gives 1 "${search[@]}" stages 100
  logged 'the index lags'
  gives 1 "${search[@]}" publish 100
  logged 'ready without a port'
}

FindsALostUpdate() {
  gives 1 exec --jobs 1 -- "$program" lost-update 2
  logged 'an update was lost'
}

AFailureNamesTheReorderedLinesAndReplays() {
  gives 1 exec --jobs 1 --strategy conflict --set stall_ms=0 -- "$program" pair 2
  logged "reordered .*write at $(place_of 'height = 480')"
  gives 1 replay "$(find out -name '*.replay' ! -name '*.original.*')" --trace
  logged 'half a size'
}

CorrectedProgramsPass() {
  for mode in pair stages publish lost-update; do
    gives 0 exec --jobs 1 --seeds 1..100 -- "$program" "$mode" 3 fixed
  done
}

SpinLoopsMakeProgress() {
  for strategy in random pct pos conflict; do
    gives 0 exec --jobs 1 --strategy "$strategy" --seeds 1..4 -- "$program" spin 2
  done
}

# The determinism guard repeats some of these seeds on another heap.
ReusedMemoryDoesNotSwayTheSearch() {
  for strategy in pos conflict; do
    gives 0 exec --jobs 1 --strategy "$strategy" --seeds 1..32 -- "$program" churn 3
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
  gives 0 exec --jobs 1 --seeds 1..50 -- ./c_program
}

EveryStrategySeesAccesses() {
  build_c_program
  for strategy in portfolio random pct pos conflict guided; do
    gives 1 exec --jobs 1 --strategy "$strategy" -- ./c_program racy
    logged '(read|write) at c_program.c:[0-9]+'
  done
}

"$3"
