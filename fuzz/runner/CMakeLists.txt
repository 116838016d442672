# Stored files, worker processes, recording and sweeps: all that the three front ends share.
detsim_library(runner INSTALL
  SOURCES
    src/formats/build_id.cc
    src/formats/code_places.cc
    src/formats/files.cc
    src/formats/finding_files.cc
    src/formats/known_failures.cc
    src/formats/names.cc
    src/formats/plan_codec.cc
    src/formats/replay_file.cc
    src/formats/results_file.cc
    src/formats/text_format.cc
    src/formats/values.cc
    src/process/backtrace.cc
    src/process/child.cc
    src/process/code_coverage.cc
    src/process/crash_record.cc
    src/process/diagnose_exit.cc
    src/process/forks.cc
    src/process/interrupt.cc
    src/process/limits.cc
    src/process/parent_channel.cc
    src/process/run_result.cc
    src/process/snapshot.cc
    src/process/watchdog.cc
    src/process/worker.cc
    src/process/worker_pool.cc
    src/record/attempt_pool.cc
    src/record/divergence.cc
    src/record/explanation.cc
    src/record/finding.cc
    src/record/page.cc
    src/record/record.cc
    src/record/reduce.cc
    src/record/replay.cc
    src/record/restart.cc
    src/sweep/expectation.cc
    src/sweep/merge.cc
    src/sweep/sweep.cc
    src/test/public_sweep.cc
    src/test/run_test.cc
    src/test/test_settings.cc
  PROTOS detsim/internal/replay.proto detsim/internal/restart.proto
  PUBLIC detsim::search detsim::reports
  PRIVATE detsim::symbols absl::cleanup absl::time ${CMAKE_DL_LIBS})
target_compile_definitions(detsim_runner PRIVATE DETSIM_VERSION="${PROJECT_VERSION}")
