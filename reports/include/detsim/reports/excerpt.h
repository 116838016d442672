// As much of a run's events as a report can hold.

#ifndef DETSIM_REPORTS_EXCERPT_H_
#define DETSIM_REPORTS_EXCERPT_H_

#include <cstddef>
#include <cstdint>
#include <deque>

#include "absl/functional/function_ref.h"
#include "detsim/internal/trace.pb.h"

namespace detsim::reports {

struct ExcerptSize {
  std::size_t events = 0;
  std::size_t bytes = 0;  // Of the events' text.
};

// Holds every event that it wants until it is full. From then on, up to a quarter of it is kept for
// the start of the run, the faults, the warnings and what came just after each, and the rest holds
// the latest events.
class Excerpt {
 public:
  // A cluster's story has no RUN. A program's has those on locks and memory, and no HEAL.
  enum class Of { kCluster, kProgram };

  explicit Excerpt(ExcerptSize limit, Of subject = Of::kCluster)
      : limit_(limit), subject_(subject) {}

  // A FAILURE outside any task is given the node and task of a step at the same instant, since
  // that is the step after which the check failed.
  void Add(const proto::Event& event);

  // In order, each with the number of events left out just before it.
  void ForEach(absl::FunctionRef<void(const proto::Event&, std::uint64_t left_out)> visit) const;

  std::size_t size() const { return early_.size() + latest_.size(); }
  std::uint64_t left_out() const { return added_ - size(); }

 private:
  struct Entry {
    std::uint64_t number;  // From 0.
    proto::Event event;
  };

  void EvictOldest();

  ExcerptSize limit_;
  Of subject_;
  std::deque<Entry> early_;  // What was worth keeping as it left `latest_`.
  std::deque<Entry> latest_;
  std::size_t bytes_ = 0;
  std::size_t early_bytes_ = 0;
  std::uint64_t added_ = 0;
  std::uint64_t keep_before_ = limit_.events / 100;
  proto::Event last_step_;
};

}  // namespace detsim::reports

#endif  // DETSIM_REPORTS_EXCERPT_H_
