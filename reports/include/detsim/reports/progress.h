#ifndef DETSIM_REPORTS_PROGRESS_H_
#define DETSIM_REPORTS_PROGRESS_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>

#include "detsim/internal/result.pb.h"

namespace detsim::reports {

// "demo/fixed  [#####     ]  50%  5,000 runs  2,500/s  0 failed  2s left"
std::string SweepProgress(const proto::Sweep& sweep, std::uint64_t total_runs, bool with_bar);

// On a terminal, one line that is redrawn. In a log, a plain line now and then.
class ProgressLine {
 public:
  using Clock = std::chrono::steady_clock;

  // `columns` is the terminal's width, or 0 for a log.
  ProgressLine(std::ostream& out, std::size_t columns, Clock::time_point now = Clock::now());

  bool on_terminal() const { return columns_ != 0; }

  // Whether it is time for another Show.
  bool Due(Clock::time_point now = Clock::now()) const;
  void Show(const std::string& line, Clock::time_point now = Clock::now());
  // Call this before printing anything else.
  void Clear();

 private:
  std::ostream& out_;
  std::size_t columns_;
  Clock::time_point last_;
  bool drawn_ = false;
};

}  // namespace detsim::reports

#endif  // DETSIM_REPORTS_PROGRESS_H_
