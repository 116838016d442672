// What commands print to.

#ifndef DETSIM_CLI_CONSOLE_H_
#define DETSIM_CLI_CONSOLE_H_

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "detsim/internal/record/reduce.h"
#include "detsim/internal/result.pb.h"
#include "detsim/reports/format.h"
#include "detsim/reports/progress.h"
#include "detsim/reports/summary.h"

namespace detsim::runner {

class Console {
 public:
  // With `json`, standard output is kept for PrintJson, and text goes to standard error.
  Console(std::string program, bool json);

  bool json() const { return json_; }
  const reports::Style& style() const { return style_; }

  std::ostream& text();
  // To standard error.
  void Note(std::string_view line);
  void Warn(std::string_view message);
  void PrintError(std::string_view message);
  // Does nothing without --json.
  void PrintJson(const std::string& object);

  // Makes Conclude's JSON hold the first finding's explanation, even if that is empty.
  void ExpectExplanation() { explains_ = true; }

  void ShowSweep(const proto::Sweep& sweep, std::uint64_t total_runs);
  void ShowShrinking(const ShrinkProgress& shrinking);

  // Writes the JUnit file if there is one, and prints the errors, the gaps and the JSON.
  reports::Conclusion Conclude(proto::Results& results,
                               const std::optional<std::string>& junit = std::nullopt);

 private:
  bool json_;
  bool explains_ = false;
  reports::Style style_;
  reports::ProgressLine progress_;
};

// Sets the state that says how the command ended.
void MarkEnded(proto::Results& results);

}  // namespace detsim::runner

#endif  // DETSIM_CLI_CONSOLE_H_
