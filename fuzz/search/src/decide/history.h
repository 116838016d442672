#ifndef DETSIM_DECIDE_HISTORY_H_
#define DETSIM_DECIDE_HISTORY_H_

#include <array>
#include <cstdint>

#include "detsim/internal/decide/rng.h"
#include "detsim/internal/decider.h"

namespace detsim::internal {

// What a run has done so far, as far as that says where a fault is worth trying.
class RunHistory {
 public:
  explicit RunHistory(std::uint64_t seed);

  // Sees every decision. The questions below are about the last one.
  void Note(const Decision& decision);
  void NoteFault(const Decision& decision, const Outcome& fault);
  // As Decider::Reach.
  void NoteState(std::uint64_t state);

  // In half of the runs a site includes the two before it on its node, which tells a message that
  // follows a write from a heartbeat with the same label.
  std::uint64_t site() const { return site_; }
  // Nanoseconds since the site's last visit at an earlier instant. The messages of a broadcast thus
  // have the same, so that a strike can fall between them.
  std::int64_t idle_time() const { return VisitsOf(site_).gap; }
  // The visits of the mean site, as a share of this one's. It can exceed kCertain.
  std::uint64_t rarity() const { return decisions_ * kCertain / (VisitsOf(site_).count * sites_); }

  // Whether the last fault struck this node, and is recent or still lasts.
  bool IsVictim(const Decision& decision) const {
    return decision.node == victim_ && decision.now <= victim_until_;
  }
  bool has_states() const { return has_states_; }
  // Whether one of the last few decisions followed a state that had not been reached lately.
  bool follows_state() const { return decisions_ < fresh_until_; }

 private:
  struct Visits {
    std::int64_t last = 0;
    std::int64_t gap = 0;
    std::uint64_t count = 0;
  };

  const Visits& VisitsOf(std::uint64_t site) const { return visits_[site % visits_.size()]; }
  const Visits& Visit(std::uint64_t site);

  std::uint64_t salt_;
  bool has_context_;
  std::int64_t now_ = 0;
  std::int64_t aftermath_ = 0;
  std::uint64_t site_ = 0;
  std::uint64_t decisions_ = 0;
  std::uint64_t sites_ = 0;
  std::uint64_t victim_ = 0;
  std::int64_t victim_until_ = 0;
  bool has_states_ = false;
  std::uint64_t fresh_until_ = 0;
  // Both are indexed by a salted hash, so whatever collides in one run does not in the next.
  std::array<Visits, 1024> visits_{};
  std::array<std::array<std::uint64_t, 3>, 64> last_sites_{};  // Of each node, the latest first.
};

}  // namespace detsim::internal

#endif  // DETSIM_DECIDE_HISTORY_H_
