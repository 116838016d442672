# shellcheck shell=bash
# Shared by ./dev and the scripts in this folder. All progress goes to standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

say() { printf '%s\n' "$*" >&2; }

die() {
  say "error: $*"
  exit 2
}

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# Prints a tar archive of the project's files as they are now, committed or not.
archive_checkout() {
  git -C "$root" ls-files -z --cached --others --exclude-standard |
    tar -C "$root" --null --files-from=- --ignore-failed-read -c
}

# Debian 13 has added "t64" to the names of some libraries.
have_package() {
  [[ " $(dpkg-query -W -f '${db:Status-Status} ' "$1" "$1t64" 2>/dev/null)" == *' installed '* ]]
}

# Installs those of the given Debian packages that are missing. On another system it only names
# them, and leaves it to the build to find out whether their equivalents are there.
need_packages() {
  local package missing=()
  if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
    say "This is not a Debian system. Make sure that you have the equivalents of: $*"
    return 0
  fi
  for package in "$@"; do have_package "$package" || missing+=("$package"); done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || command -v sudo >/dev/null ||
    die "ask root to run: apt-get install ${missing[*]}"
  say "Installing Debian packages: ${missing[*]}"
  as_root apt-get update -qq >&2 || say "The package lists could not all be updated."
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null ||
    die "could not install: ${missing[*]}"
}

need_build_packages() {
  need_packages g++ cmake ninja-build libabsl-dev libboost-context-dev libcli11-dev libdw-dev \
    libgmock-dev libgtest-dev libprotobuf-dev librapidcheck-dev libtcmalloc-minimal4 \
    protobuf-compiler
}

need_test_packages() { need_packages gdb jq libleveldb-dev libsqlite3-dev libxml2-utils; }

# For scenarios/libs, beyond those above. redis-tools has the server's executable, and no service.
need_library_packages() {
  need_packages libgrpc++-dev liblmdb-dev libraft-dev librocksdb-dev libtbb-dev libuv1-dev \
    libzmq3-dev redis-tools strace
}

need_clang_packages() { need_packages clang-19 libclang-rt-19-dev; }

need_lint_packages() {
  need_build_packages
  need_test_packages
  need_library_packages
  need_clang_packages
  need_packages clang-format-19 clang-tidy-19 git jq libsimgrid-dev shellcheck
}

# conda_install PREFIX PACKAGE...: fails if there is no micromamba.
conda_install() {
  command -v micromamba >/dev/null || return 1
  say "Installing from conda-forge: ${*:2}"
  micromamba create -y -q -p "$1" --override-channels -c conda-forge "${@:2}" >&2
}

# need_conda_program NAME [PACKAGE]: puts conda-forge's NAME first on the PATH, installing it under build/.
# Fails if that takes micromamba and there is none.
need_conda_program() {
  local prefix=$root/build/tools/$1
  [[ -x $prefix/bin/$1 ]] || conda_install "$prefix" "${2:-$1}" || return 1
  PATH=$prefix/bin:$PATH
}

# testing/synctest came with Go 1.25.
need_go() {
  export CGO_ENABLED=0 GOTOOLCHAIN=local
  go list testing/synctest &>/dev/null || need_conda_program go 'go-nocgo>=1.25'
}

# configure FOLDER [CMAKE_OPTION...]: sets up a build folder, or applies the options to one that
# exists.
configure() {
  local folder=$root/$1
  shift
  [[ $# == 0 && -f $folder/cmake_install.cmake ]] && return
  [[ -f $folder/CMakeCache.txt ]] || ! command -v ninja >/dev/null || set -- -G Ninja "$@"
  cmake -S "$root" -B "$folder" --log-level=WARNING "$@" >&2
}

# build FOLDER [TARGET...]
build() {
  local folder=$root/$1
  shift
  cmake --build "$folder" --parallel "$(nproc)" --target "${@:-all}" >&2
}

# run_ctest FOLDER [CTEST_OPTION...]
run_ctest() {
  local folder=$root/$1
  shift
  ctest --test-dir "$folder" --parallel "$(nproc)" --output-on-failure --no-tests=error "$@"
}

# These only repeat what shorter tests do, and take minutes without optimization.
# shellcheck disable=SC2034
long_tests='AMillionStepFailure|IsFlakyOnly|ReachesWhatBlindSearch|EveryVariantBehavesAsListed'
long_tests+='|CorpusPassesOnFixed|JobsDoNotChangeTheTraceHash|OnlyUnsafeSettingsFail|OutlivesOtherTimers'
long_tests+='|TheWatchdogLeavesAGrowingRunAlone|ExitsAsReplayDoes|EachOfManyBugsAndChecks'
long_tests+='|AmongAHundredWriters|StuckWaitBesideTickers|Protocols.FixedPasses|FollowedByAFreshSearch'
long_tests+='|Scenarios.(EndWithoutStart|LostStart|OldShards|VanishedDirectory)'

# trace_hash FOLDER JOBS
trace_hash() {
  "$root/$1/bin/detsim" run --seeds 1..200 --jobs "$2" --out "$root/$1/out" --json |
    jq -er .trace_hash
}

# expect_same_runs FOLDER: its build on one job gives the trace hash of the optimized one on two.
expect_same_runs() {
  local optimized other
  optimized=$(trace_hash build 2)
  other=$(trace_hash "$1" 1)
  [[ $optimized == "$other" ]] || die "the builds' trace hashes differ: $optimized, $other"
  say "Both builds give the trace hash $optimized."
}
