#ifndef DETSIM_POSIX_CORE_VECTOR_CLOCK_H_
#define DETSIM_POSIX_CORE_VECTOR_CLOCK_H_

#include <algorithm>
#include <cstdint>
#include <vector>

namespace detsim::internal::posix {

// For each thread, by its slot, the last of its times that happened before. Times start at 1.
class VectorClock {
 public:
  std::uint32_t operator[](std::size_t slot) const {
    return slot < times_.size() ? times_[slot] : 0;
  }
  bool empty() const { return times_.empty(); }

  void Set(std::size_t slot, std::uint32_t time) {
    if (slot >= times_.size()) times_.resize(slot + 1);
    times_[slot] = time;
  }

  void Join(const VectorClock& other) {
    if (other.times_.size() > times_.size()) times_.resize(other.times_.size());
    for (std::size_t slot = 0; slot < other.times_.size(); ++slot) {
      times_[slot] = std::max(times_[slot], other.times_[slot]);
    }
  }

  void Clear() { times_.clear(); }

 private:
  std::vector<std::uint32_t> times_;
};

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_VECTOR_CLOCK_H_
