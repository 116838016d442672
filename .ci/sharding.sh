# shellcheck shell=bash
# Shared by the tests of the scripts in docs/ci/.

# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# A sweep that finds failures, so that there is something to merge.
sweep=(repair-timestamps --variant start-on-notification --seeds 1..400)

fail() {
  say "FAILED: $*"
  exit 1
}

# expect_status STATUS COMMAND...
expect_status() {
  local expected=$1 status=0
  shift
  "$@" || status=$?
  ((status == expected)) || fail "status $status instead of $expected from: $*"
}

# expect_as_unsharded FOLDER [OPTION...]: compares the merged results in FOLDER with those of one
# process that is given the same options.
expect_as_unsharded() {
  local merged=$1 whole=$1-unsharded file
  local comparable='(.failures[] | .replay_file, .report_file) |= sub(".*/"; "")'
  expect_status 1 "$root/build/bin/detsim" run "${sweep[@]}" "${@:2}" --keep-going --jobs 1 \
    --out "$whole" --json >"$whole.json" 2>/dev/null
  diff <(jq "$comparable" "$whole.json") <(jq "$comparable" "$merged/results.json") ||
    fail "the merged results are not those of an unsharded sweep"
  while read -r file; do
    cmp "$whole/$file" "$merged/$file" || fail "$file differs"
    [[ -s $merged/${file%.replay}.html ]] || fail "$file has no page"
  done < <(jq -r "$comparable | .failures[].replay_file" "$whole.json")
  grep -q '<failure ' "$merged/junit.xml" || fail "the JUnit file lacks the failures"
  [[ -s $merged/index.html ]] || fail "the sweep has no page"
}
