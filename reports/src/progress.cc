#include "detsim/reports/progress.h"

#include <algorithm>
#include <utility>

#include "detsim/reports/format.h"
#include "detsim/reports/summary.h"
#include "detsim/text.h"

namespace detsim::reports {

std::string SweepProgress(const proto::Sweep& sweep, std::uint64_t total_runs, bool with_bar) {
  constexpr std::size_t kBarWidth = 12;
  constexpr double kMaxEstimate = 1e9;  // Seconds; more would overflow a Duration.
  const auto runs = static_cast<double>(sweep.tally().runs());
  const double seconds = std::max(1e-9 * static_cast<double>(sweep.elapsed_ns()), 1e-9);
  double done = runs / std::max(static_cast<double>(total_runs), 1.0);
  if (const std::int64_t limit = sweep.settings().time_limit_ns(); limit != 0) {
    done = std::max(done, seconds / (1e-9 * static_cast<double>(limit)));
  }
  done = std::min(done, 1.0);

  std::string line = OneLine(SweepName(sweep.settings())) + "  ";
  if (with_bar) {
    const std::string filled(static_cast<std::size_t>(done * kBarWidth), '#');
    line += Concat("[", PadRight(filled, kBarWidth), "] ");
  }
  line += Concat(static_cast<int>(done * 100), "%  ", Counted(sweep.tally().runs(), "run"), "  ",
                 WithCommas(static_cast<std::uint64_t>(runs / seconds)), "/s  ",
                 WithCommas(sweep.tally().failed()), " failed");
  if (done == 0) return line;
  const double left = std::min(seconds * (1 - done) / done, kMaxEstimate);
  return Concat(line, "  ",
                std::chrono::round<std::chrono::seconds>(std::chrono::duration<double>(left)),
                " left");
}

ProgressLine::ProgressLine(std::ostream& out, std::size_t columns, Clock::time_point now)
    : out_(out), columns_(columns), last_(now) {}

bool ProgressLine::Due(Clock::time_point now) const {
  return now - last_ >= std::chrono::milliseconds(on_terminal() ? 100 : 10'000);
}

void ProgressLine::Show(const std::string& line, Clock::time_point now) {
  last_ = now;
  if (!on_terminal()) {
    out_ << line << '\n' << std::flush;
    return;
  }
  // A line that wrapped could not be redrawn. Its end says the most.
  const std::size_t excess = line.size() - std::min(line.size(), columns_ - 1);
  out_ << "\r" + line.substr(excess) + "\x1b[K" << std::flush;
  drawn_ = true;
}

void ProgressLine::Clear() {
  if (std::exchange(drawn_, false)) out_ << "\r\x1b[K" << std::flush;
}

}  // namespace detsim::reports
