#!/usr/bin/env bash
# Behind `./dev bench [ROUNDS]`: runs detsim and its peers in turn, round after round, and prints
# medians. Each ratio is of two samples of one round, since a shared machine's speed drifts.
set -euo pipefail
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../.ci/lib.sh"
cd "$root"
export LC_ALL=C

rounds=${1:-5}
[[ $rounds =~ ^[1-9][0-9]*$ ]] || die "the number of rounds must be at least 1, not '$rounds'"
need_packages jq time
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

declare -A program=([detsim]=build/bin/detsim-bench [floor]=build/peers/peer-floor)
configure build -U SIMGRID_LIBRARY
build build peer-floor small-program
if grep -q 'SIMGRID_LIBRARY-NOTFOUND' build/CMakeCache.txt; then
  say "Skipping SimGrid: install Debian's libsimgrid-dev to compare with it."
else
  build build peer-simgrid
  program[simgrid]=build/peers/peer-simgrid
fi
if need_go; then
  go test -c -o build/peers/peer-synctest scenarios/bench/peers/synctest_test.go
  program[go]=build/peers/peer-synctest
else
  say "Skipping Go's synctest: install Go 1.25 or later, or micromamba, to compare with it."
fi

# note SERIES EXPRESSION: adds a value to a series.
note() { awk "BEGIN { printf \"%.6f\\n\", $2 }" >>"$scratch/$1"; }

# sample SERIES PROGRAM ARG...: notes the nanoseconds per unit of work, and the peak memory.
sample() {
  local series=$1 line count seconds
  [[ -n ${program[$2]:-} ]] || return 0
  line=$(/usr/bin/time -f %M -o "$scratch/kib" "${program[$2]}" "${@:3}" 2>"$scratch/errors") ||
    die "$2 ${*:3} failed: $(cat "$scratch/errors")"
  read -r _ count seconds <<<"$line"
  note "$series" "$seconds * 1e9 / $count"
  note "$series.mib" "$(cat "$scratch/kib") / 1024"
}

# sweep SERIES COMMAND ARG...: notes a sweep's wall time, and its yield per CPU second.
sweep() {
  local series=$1 wall user system
  /usr/bin/time -f '%e %U %S' -o "$scratch/times" build/bin/detsim "$2" --json \
    --out "$scratch/out-$series-$round" "${@:3}" >"$scratch/json" 2>"$scratch/errors" ||
    die "detsim ${*:2} failed: $(cat "$scratch/errors")"
  read -r wall user system <"$scratch/times"
  note "$series.wall" "$wall"
  note "$series.runs" "$(jq .runs "$scratch/json") / ($user + $system)"
  note "$series.run_ns" "($user + $system) * 1e9 / $(jq .runs "$scratch/json")"
  note "$series.event_ns" "($user + $system) * 1e9 / $(jq '.steps + .messages' "$scratch/json")"
  note "$series.hours" "$(jq .simulated_seconds "$scratch/json") / 3600 / ($user + $system)"
}

median() { sort -g | awk '{ v[NR] = $1 } END { print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'; }

# show FORMAT SERIES [DIVISOR_SERIES]: a dash for a peer that was skipped.
show() {
  if [[ -f $scratch/$2 && -f $scratch/${3:-$2} ]]; then
    paste "$scratch/$2" ${3:+"$scratch/$3"} | awk '{ print $1 / (NF > 1 ? $2 : 1) }' | median |
      awk -v format="$1" '{ printf format, $1 }'
  else
    echo -
  fi
}

faster_peer() {
  for peer in go simgrid; do
    [[ ! -f $scratch/$1.$peer ]] || echo "$(median <"$scratch/$1.$peer") $1.$peer"
  done | sort -g | awk 'NR == 1 { print $2 } END { if (NR == 0) print "none" }'
}

mapfile -t scenarios < <(build/bin/detsim list --json | jq -r '.scenarios[].name')
for ((round = 1; round <= rounds; ++round)); do
  say "Round $round of $rounds"
  sample ten.tasks detsim yield 20000 10
  for who in detsim floor go simgrid; do sample "yield.$who" "$who" yield 200000; done
  sample ten.length detsim ring-rpc 500000
  sample ten.nodes detsim ring-rpc 5000 10
  for who in detsim floor go simgrid; do sample "ring.$who" "$who" ring-rpc 50000; done
  for who in detsim floor go; do sample "short.$who" "$who" short-runs 5000; done
  sample short.simgrid simgrid short-runs 200
  for who in detsim floor go simgrid; do sample "scale.$who" "$who" scale 10000; done
  sample rpc detsim protobuf-rpc 50000
  product=1
  for scenario in "${scenarios[@]}"; do
    sweep "$scenario" run "$scenario" --seeds 1..1000 --jobs 1
    product+=" * $(tail -n 1 "$scratch/$scenario.event_ns")"
  done
  note event_ns "($product) ^ (1 / ${#scenarios[@]})"
  sample fork floor fork 2000
  sweep exec exec --seeds 1..2000 --jobs 1 -- build/peers/small-program
  sweep exec.isolate exec --isolate --seeds 1..1000 --jobs 1 -- build/peers/small-program
  for jobs in 1 2; do sweep "jobs$jobs" run "${scenarios[0]}" --seeds 1..4000 --jobs "$jobs"; done
done

# row TITLE SERIES SUFFIX RATIO [FORMAT]
row() {
  printf '| %s |' "$1"
  for who in detsim floor go simgrid; do printf ' %s |' "$(show "${5:-%.1f}" "$2.$who$3")"; done
  printf ' %s |\n' "$4"
}
echo "| Workload | detsim | Floor | Go synctest | SimGrid | Ratio |"
echo "|---|--:|--:|--:|--:|---|"
row "yield, ns a step" yield "" "$(show %.2f yield.detsim yield.floor) times the floor's time"
row "ring-rpc, ns a message" ring "" \
  "$(show %.1f "$(faster_peer ring)" ring.detsim) times as fast as the faster peer"
row "short-runs, ns a run" short "" \
  "$(show %.1f "$(faster_peer short)" short.detsim) times as fast as the faster peer" %.0f
row "scale 10000, MiB" scale .mib \
  "$(show %.2f scale.detsim.mib scale.floor.mib) times the floor's memory"
echo
echo "| Measure | Result |"
echo "|---|--:|"
echo "| A protobuf RPC of 64 bytes each way | $(show %.0f rpc) ns |"
echo "| Cost per event with ten times the nodes | $(show %.2f ten.nodes ring.detsim) times |"
echo "| Cost per event with ten times the tasks | $(show %.2f ten.tasks yield.detsim) times |"
echo "| Cost per event with ten times the length | $(show %.2f ten.length ring.detsim) times |"
echo "| Speed of --jobs 2 | $(show %.2f jobs1.wall jobs2.wall) times --jobs 1 |"
echo "| An event of a bundled scenario | $(show %.1f event_ns ring.floor) of the floor's messages |"
echo "| A run of two threads and a mutex under exec | $(show %.1f exec.run_ns fork) bare forks |"
echo "| The same with --isolate | $(show %.1f exec.isolate.run_ns fork) bare forks |"
echo "| A bare fork | $(show %.0f fork) ns |"
echo "| 100,000 tasks | $(build/bin/detsim-bench scale 100000 2>&1 | sed 's/^scale .*/work/') |"
echo
echo "| Scenario | Runs a CPU second | Simulated hours a CPU second | An event, in the floor's messages |"
echo "|---|--:|--:|--:|"
for scenario in "${scenarios[@]}"; do
  echo "| $scenario | $(show %.0f "$scenario.runs") | $(show %.0f "$scenario.hours") |" \
    "$(show %.1f "$scenario.event_ns" ring.floor) |"
done
