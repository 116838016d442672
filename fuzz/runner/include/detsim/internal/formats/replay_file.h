// Reads and writes replay files. docs/reference/replay-files.md describes the format.

#ifndef DETSIM_INTERNAL_FORMATS_REPLAY_FILE_H_
#define DETSIM_INTERNAL_FORMATS_REPLAY_FILE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "detsim/internal/decide/execute.h"
#include "detsim/internal/replay.pb.h"

namespace detsim::runner {

// A recorded run, whose plan is fit for its subject.
struct Replay {
  // Whether it must give the recorded outcome.
  bool exact() const { return !other_build && !other_variant && !edited; }

  std::string path;
  internal::Subject subject;
  internal::Plan plan;

  // What happened when it was recorded.
  proto::RunOutcome outcome;
  std::vector<std::uint64_t> checkpoints;

  bool other_build = false;
  bool other_variant = false;
  bool edited = false;
};

// A file that has been read, but not yet checked against the code that is to run it. Every error
// names the file, the line and the cause.
class ReplayFile {
 public:
  static absl::StatusOr<ReplayFile> Read(const std::string& path);
  static absl::StatusOr<ReplayFile> Parse(std::string path, std::string text);

  // A workload of types that this program lacks does not parse, but the fields before it do.
  const proto::ReplayFile& fields() const { return fields_; }

  // `code` gives the scenario and the command. An empty `variant` is the file's own.
  absl::StatusOr<Replay> Bind(const internal::Subject& code, std::string_view variant = "") const;
  // Binds it to the registered scenario that it names.
  absl::StatusOr<Replay> BindByName(std::string_view variant = "") const;

  // `error`, at the line of the `index`th field of this name.
  absl::Status Blame(const std::string& field, const absl::Status& error,
                     std::size_t index = 0) const;

 private:
  absl::StatusOr<internal::Subject> ReadSubject(const internal::Subject& code,
                                                std::string_view variant) const;
  absl::StatusOr<internal::Plan> ReadPlan(const internal::Subject& subject) const;
  absl::StatusOr<proto::RunOutcome> ReadOutcome() const;
  absl::Status BlameWorkload(const internal::Subject& subject, const Workload& workload,
                             const absl::Status& error) const;

  std::string path_;
  std::string text_;
  proto::ReplayFile fields_;
  absl::Status parsed_;
};

// Fails if the text would be too large to read back.
absl::StatusOr<std::string> PrintReplay(const Replay& replay);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_FORMATS_REPLAY_FILE_H_
