// Which code this process can run: the registered scenarios, or the program of `detsim exec`.

#ifndef DETSIM_CLI_HOST_H_
#define DETSIM_CLI_HOST_H_

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "detsim/internal/formats/replay_file.h"
#include "detsim/internal/process/limits.h"

namespace detsim::runner {

class Host {
 public:
  Host(std::vector<std::string> words, std::optional<internal::Subject> hosted)
      : words_(std::move(words)), hosted_(std::move(hosted)) {}

  // Unless this process hosts `command` already, starts the whole command line afresh in one that
  // does, and returns only if it cannot. `other_path` is tried if the program is not found.
  absl::StatusOr<internal::Subject> Enter(const std::vector<std::string>& command,
                                          const std::string& other_path = "") const;

  // Enters the files' program first, if they have one. An empty `variant` is each file's own.
  absl::StatusOr<std::vector<Replay>> OpenReplays(const std::vector<std::string>& paths,
                                                  const std::string& variant = "") const;

  // Does nothing unless this process hosts a program.
  void AddCommandTo(internal::Subject& subject) const;
  Limits DefaultLimits() const;

  // The two ends of record/restart.h.
  void Restart() const;
  void AnswerIfRestarted() const;

 private:
  std::vector<std::string> words_;
  std::optional<internal::Subject> hosted_;
};

}  // namespace detsim::runner

#endif  // DETSIM_CLI_HOST_H_
