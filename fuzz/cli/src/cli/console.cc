#include "cli/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <utility>

#include "detsim/internal/formats/files.h"
#include "detsim/internal/formats/results_file.h"
#include "detsim/internal/layer_settings.h"
#include "detsim/internal/process/interrupt.h"
#include "detsim/reports/json.h"
#include "detsim/reports/junit.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

std::string_view EnvironmentValue(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool IsCapableTerminal(int descriptor) {
  return isatty(descriptor) != 0 && EnvironmentValue("TERM") != "dumb";
}

std::size_t ProgressColumns() {
  if (!IsCapableTerminal(STDERR_FILENO)) return 0;
  winsize size = {};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col : 80;
}

}  // namespace

Console::Console(std::string program, bool json)
    : json_(json),
      style_{.color = IsCapableTerminal(json ? STDERR_FILENO : STDOUT_FILENO) &&
                      EnvironmentValue("NO_COLOR").empty(),
             .program = std::move(program),
             .has_posix_layer = !internal::LayerSettings().empty()},
      progress_(std::cerr, ProgressColumns()) {}

std::ostream& Console::text() {
  progress_.Clear();
  return json_ ? std::cerr : std::cout;
}

void Console::Note(std::string_view line) {
  progress_.Clear();
  std::cerr << reports::OneLine(line) + "\n";
}

void Console::Warn(std::string_view message) { Note(Concat("warning: ", message)); }

void Console::PrintError(std::string_view message) { Note(Concat("error: ", message)); }

void Console::PrintJson(const std::string& object) {
  progress_.Clear();
  if (json_) std::cout << object;
}

void Console::ShowSweep(const proto::Sweep& sweep, std::uint64_t total_runs) {
  if (!progress_.Due()) return;
  progress_.Show(reports::SweepProgress(sweep, total_runs, progress_.on_terminal()));
}

void Console::ShowShrinking(const ShrinkProgress& shrinking) {
  if (!progress_.Due()) return;
  progress_.Show(Concat("shrinking seed ", shrinking.seed, ": ",
                        reports::Counted(shrinking.deviations, "deviation"), " and ",
                        reports::Counted(shrinking.operations, "operation"), " left after ",
                        reports::Counted(shrinking.runs, "run")));
}

reports::Conclusion Console::Conclude(proto::Results& results,
                                      const std::optional<std::string>& junit) {
  if (junit) {
    NoteError(WriteFileAtomically(*junit, reports::ResultsJunit(results, style_.program)), results);
  }
  for (const proto::Sweep& sweep : results.sweeps()) {
    for (const std::string& error : sweep.errors()) {
      PrintError(Concat(reports::SweepName(sweep.settings()), ": ", error));
    }
  }
  for (const std::string& error : results.errors()) PrintError(error);
  for (const std::string& gap : results.gaps()) Note("no verdict: " + gap);
  if (results.state() == proto::Results::INTERRUPTED)
    Note("Interrupted. These results are partial.");
  PrintJson(explains_ ? reports::ExplanationJson(results) : reports::ResultsJson(results));
  return reports::Conclude(results);
}

void MarkEnded(proto::Results& results) {
  results.set_state(Interrupted() ? proto::Results::INTERRUPTED : proto::Results::FINISHED);
}

}  // namespace detsim::runner
