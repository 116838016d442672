#!/usr/bin/env bash
# linux_test.sh DETSIM PROGRAM FAMILY [SEEDS]: runs each case of the family on the real kernel, which
# proves the case right, and then simulated.
set -euo pipefail
# shellcheck source=sim/posix/tests/cases.sh
source "$(dirname "$0")/cases.sh"

mapfile -t names < <("$program" | grep "^$3/")
((${#names[@]} > 0)) || fail "there is no family $3"
for name in "${names[@]}"; do
  "$program" "$name" >output 2>&1 </dev/null || fail "$name fails on the real kernel"
  expect 0 exec --jobs 1 --no-shrink --seeds "1..${4:-5}" -- "$program" "$name"
done
