#!/usr/bin/env bash
# pinned_test.sh DETSIM_LIBS REPLAY...: each still fails as it was recorded.
set -euo pipefail
# shellcheck source=sim/posix/tests/cases.sh
source "$(dirname "$0")/../../../sim/posix/tests/cases.sh"

for replay in "${@:2}"; do
  expect 1 replay "$replay"
  shows "^  $(grep -oP 'invariant: "\K[^"]*' "$replay"): "
done
