# shellcheck shell=bash
# For scripts that take DETSIM PROGRAM, and run a case in a folder of its own.
detsim=$1 program=$2
sources=$(cd "$(dirname "$0")" && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder" || exit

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

shrunk_replay() { find "$1" -name '*.replay' ! -name '*.original.*'; }

# place_of TEXT: "name.cc:12", for the line of the program's source that has the text.
place_of() {
  local source=${program##*/}.cc
  echo "$source:$(grep -nF -- "$1" "$sources/$source" | cut -d: -f1)"
}

# expect_same_hash COMMAND ARG...: it passes twice with one trace hash, the second time with other
# jobs on one processor.
expect_same_hash() {
  local processor hashes
  processor=$(taskset -cp $$ | grep -o '[0-9]*$')
  "$detsim" "$1" --json --jobs 1 "${@:2}" >first 2>output || fail "$(cat first)"
  taskset -c "$processor" "$detsim" "$1" --json --jobs 2 "${@:2}" >second 2>output ||
    fail "$(cat second)"
  hashes=$(jq -er .trace_hash first second | uniq)
  [[ $hashes != *$'\n'* ]] || fail "the trace hashes differ: $hashes"
}
