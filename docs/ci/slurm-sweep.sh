#!/usr/bin/env bash
# Spreads a sweep over a Slurm job array, and merges the shards in a job that depends on it.
set -euo pipefail

usage() {
  cat <<END
usage: $0 [--wait] [--cpus N] SHARDS OUT PROGRAM [OPTION...]

Runs \`PROGRAM run OPTION... --keep-going\` in SHARDS parts, on N processors each (default 1).
The results go to OUT/merged and the jobs' logs to OUT/logs. Every node must see OUT and PROGRAM.
With --wait, prints the merged results and exits with their status, or 3 if the merge is killed.
sbatch's own variables, such as SBATCH_PARTITION and SBATCH_TIMELIMIT, apply to every job.
END
}

die() {
  printf 'error: %s\n' "$*" >&2
  exit 2
}

# One task of the array. exec lets the program hear Slurm's SIGTERM, and save its results.
shard_job() {
  local shards=$1 out=$2 program=$3 index=$SLURM_ARRAY_TASK_ID
  exec "$program" run --keep-going --jobs "$SLURM_CPUS_PER_TASK" \
    --shard "$index/$shards" --out "$out/shard-$index" "${@:4}"
}

# Names every folder, so that a shard that never ran is noticed.
merge_job() {
  local shards=$1 out=$2 program=$3 folders=() index status=0
  for ((index = 0; index < shards; ++index)); do folders+=("$out/shard-$index"); done
  "$program" merge "${folders[@]}" --out "$out/merged" --junit "$out/merged/junit.xml" --json \
    >"$out/merged/results.json" || status=$?
  # The program was killed, or never started.
  if ((status > 3)) || [[ $status == 1 && ! -s $out/merged/results.json ]]; then status=3; fi
  "$program" report "$out/merged" || ((status != 0)) || status=2
  echo "$status" >"$out/logs/merge.status" || status=2
  exit "$status"
}

submit() {
  local wait=() cpus=1
  while [[ ${1:-} == -* ]]; do
    case $1 in
      --wait) wait=(--wait) ;;
      --cpus) cpus=${2:-} && shift $(($# > 1)) ;;
      -h | --help) usage && exit ;;
      *) die "unknown option $1; see $0 --help" ;;
    esac
    shift
  done
  (($# >= 3)) || { usage >&2 && exit 2; }
  local shards=$1 out=$2 program option
  [[ $shards =~ ^[1-9][0-9]{0,5}$ ]] || die "SHARDS must be from 1 to 999999, not '$shards'"
  [[ $cpus =~ ^[1-9][0-9]*$ ]] || die "--cpus takes a positive number, not '$cpus'"
  program=$(type -P -- "$3") || die "there is no program '$3'"
  command -v sbatch >/dev/null || die "there is no sbatch on PATH"
  for option in "${@:4}"; do
    [[ ! $option =~ ^--(shard|out|junit)(=|$) ]] || die "leave out $option, which this script sets"
  done
  [[ $out != *\\* ]] || die "Slurm cannot write its logs to a folder with a backslash in its path"
  mkdir -p -- "$out/logs" "$out/merged" || die "cannot write to $out"
  out=$(realpath -- "$out")
  local logs=${out//%/%%}/logs job=("$shards" "$out" "$(realpath -s -- "$program")") array

  array=$(sbatch --parsable --job-name=detsim-shard --array="0-$((shards - 1))" --requeue \
    --cpus-per-task="$cpus" --open-mode=append --output="$logs/shard-%a.log" \
    "$0" --shard-job "${job[@]}" "${@:4}") || die "Slurm refused the job array"
  array=${array%%;*}
  echo "Submitted $shards shards as job $array. The results will be in $out/merged." >&2

  # afterany, not afterok: a shard that finds a bug exits with 1.
  local merge
  rm -f -- "$out/logs/merge."{log,status} "$out/merged/"{results.json,results.txtpb,junit.xml,index.html}
  merge=$(sbatch --parsable "${wait[@]}" --job-name=detsim-merge --dependency="afterany:$array" \
    --output="$logs/merge.log" "$0" --merge-job "${job[@]}") || true
  [[ -n $merge ]] || die "Slurm refused the merge job; \`scancel $array\` stops the shards"
  merge=${merge%%;*}
  if ((${#wait[@]} == 0)); then
    echo "Submitted the merge as job $merge." >&2
    exit
  fi
  [[ ! -f $out/logs/merge.log ]] || cat -- "$out/logs/merge.log"
  # Not sbatch's own status, which is 1 for a job that was killed too.
  [[ ! -s $out/logs/merge.status ]] || exit "$(<"$out/logs/merge.status")"
  echo "No verdict: the merge, job $merge, did not finish. The shards' results are in $out." >&2
  exit 3
}

case ${1:-} in
  --shard-job) shard_job "${@:2}" ;;
  --merge-job) merge_job "${@:2}" ;;
  *) submit "$@" ;;
esac
