#!/usr/bin/env bash
# compare_with_tsan.sh BUILD_FOLDER: runs each case of detector_program.cc, racy and fixed, under
# check_races and under g++'s ThreadSanitizer, and prints where they differ.
set -euo pipefail
build=$(realpath "$1")
detsim=${DETSIM:-$build/bin/detsim}
source=$(realpath "$(dirname "$0")/detector_program.cc")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
g++ -std=c++20 -g -O1 -fsanitize=thread -Wno-tsan -c "$source"
g++ detector_program.o -fsanitize=thread -o with_tsan
g++ detector_program.o -L"$build/lib" -ldetsim_preempt -o with_detsim

verdict_of() { if [[ $("${@:2}" 2>&1) =~ $1 ]]; then echo race; else echo none; fi; }

# ThreadSanitizer sees one schedule at a time, and cannot start on every layout of memory.
run_tsan() { for _ in {1..10}; do setarch -R ./with_tsan "$@" || return; done; }

agreed=0 total=0
for name in $(./with_detsim); do
  for words in "$name" "$name fixed"; do
    read -ra arguments <<<"$words"
    ours=$(verdict_of 'data-race' "$detsim" exec --jobs 1 --no-shrink --seeds 1..16 \
      --set check_races=1 -- ./with_detsim "${arguments[@]}")
    theirs=$(verdict_of 'ThreadSanitizer: data race' run_tsan "${arguments[@]}")
    total=$((total + 1))
    if [[ $ours == "$theirs" ]]; then
      agreed=$((agreed + 1))
    else
      echo "$words: detsim $ours, ThreadSanitizer $theirs"
    fi
  done
done
echo "They agree on $agreed of $total."
