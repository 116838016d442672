// Reads and writes replay files. docs/replay-files.md describes the format.

#ifndef DETSIM_REPLAY_REPLAY_FILE_H_
#define DETSIM_REPLAY_REPLAY_FILE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "detsim/internal/decide/execute.h"
#include "replay/record.h"

namespace detsim::runner {

inline constexpr char kReplayExtension[] = ".replay";

// A file whose plan has been found fit for its subject to run.
struct Replay {
  std::string path;
  internal::Subject subject;
  internal::Plan plan;
  bool other_build = false;
  bool other_variant = false;
  bool edited = false;

  // What happened when it was recorded.
  proto::RunOutcome outcome;
  std::vector<std::uint64_t> checkpoints;

  // Whether it must give the recorded outcome.
  bool exact() const { return !other_build && !other_variant && !edited; }
};

struct ReplayTarget {
  std::string variant;                 // Empty: the file's.
  const Scenario* scenario = nullptr;  // Null: the registered scenario that the file names.
};

// An error names the file, the line and the cause.
absl::StatusOr<Replay> ReadReplay(const std::string& path, const ReplayTarget& target = {});
absl::StatusOr<Replay> ParseReplay(const std::string& path, std::string_view text,
                                   const ReplayTarget& target = {});

// `path` itself, or the replay files in it if it is a folder. A folder without any is an error.
absl::StatusOr<std::vector<std::string>> ReplayFilesIn(const std::string& path);
// The scenario that a file was recorded from, whether or not this program has it.
absl::StatusOr<std::string> ScenarioNameIn(const std::string& path);

// The file's seed is that of the recording's outcome.
absl::Status WriteReplay(const std::string& path, const internal::Subject& subject,
                         const Recording& recording);

// "SCENARIO-VARIANT-SEED.replay"
std::string ReplayFileName(const internal::Subject& subject, std::uint64_t seed);
// "a/b.replay" and "original" give "a/b.original.replay".
std::string TaggedReplayPath(std::string path, std::string_view tag);

}  // namespace detsim::runner

#endif  // DETSIM_REPLAY_REPLAY_FILE_H_
