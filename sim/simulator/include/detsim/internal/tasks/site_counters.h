#ifndef DETSIM_INTERNAL_TASKS_SITE_COUNTERS_H_
#define DETSIM_INTERNAL_TASKS_SITE_COUNTERS_H_

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace detsim::internal {

// How often one task has visited each site. It is consulted at every step and cleared at every
// spawn, so it is an open-addressed table whose entries expire by epoch.
class SiteCounters {
 public:
  // Counts a visit, and returns its number, from 1.
  std::uint32_t Visit(std::uint64_t site) {
    for (std::size_t i = site;; ++i) {
      Entry& entry = entries_[i & mask_];
      if (entry.epoch == epoch_ && entry.site == site) return ++entry.count;
      if (entry.epoch == epoch_) continue;
      entry = {site, 1, epoch_};
      if (++used_ > mask_ / 2) Grow();
      return 1;
    }
  }

  void Clear() {
    used_ = 0;
    if (++epoch_ == 0) *this = SiteCounters();
  }

 private:
  struct Entry {
    std::uint64_t site = 0;
    std::uint32_t count = 0;
    std::uint32_t epoch = 0;
  };

  [[gnu::noinline]] void Grow() {
    const std::vector<Entry> old = std::exchange(entries_, std::vector<Entry>(4 * (mask_ + 1)));
    mask_ = entries_.size() - 1;
    for (const Entry& entry : old) {
      if (entry.epoch != epoch_) continue;
      std::size_t i = entry.site;
      while (entries_[i & mask_].epoch == epoch_) ++i;
      entries_[i & mask_] = entry;
    }
  }

  std::vector<Entry> entries_ = std::vector<Entry>(16);
  std::size_t mask_ = 15;
  std::uint32_t used_ = 0;
  std::uint32_t epoch_ = 1;
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_TASKS_SITE_COUNTERS_H_
