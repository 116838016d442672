#ifndef DETSIM_INTERNAL_DECIDE_RNG_H_
#define DETSIM_INTERNAL_DECIDE_RNG_H_

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "detsim/internal/hash.h"

namespace detsim::internal {

// A probability, in 65,536ths.
using Probability = std::uint32_t;
inline constexpr Probability kCertain = 1 << 16;

constexpr Probability OneIn(std::uint32_t n) { return kCertain / n; }

// SplitMix64 (Steele, Lea and Flood, OOPSLA 2014), with integer distributions of our own: those of
// the standard library differ between implementations. Draw once per statement.
class Rng {
 public:
  Rng(std::uint64_t seed, std::string_view stream) : state_(Scramble(seed) ^ HashName(stream)) {}

  std::uint64_t Next() { return Scramble(state_ += 0x9e3779b97f4a7c15); }
  std::uint64_t Below(std::uint64_t bound) { return ScaleBelow(Next(), bound); }
  bool Chance(Probability probability) { return Next() >> 48 < probability; }
  // Chance(probability / divisor), without the division.
  bool Chance(Probability probability, std::uint32_t divisor) {
    return ((Next() >> 48) + 1) * divisor <= probability;
  }

  // List a value several times to make it likelier.
  template <class T, std::size_t kCount>
  T OneOf(const T (&values)[kCount]) {
    return values[Below(kCount)];
  }

  // Ranges include their ends. 0 < least for LogUniform, in which every doubling is equally likely.
  std::int64_t Between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(Below(static_cast<std::uint64_t>(most - least) + 1));
  }
  std::int64_t LogUniform(std::int64_t least, std::int64_t most) {
    if (most <= least) return most;
    const auto doublings = std::bit_width(static_cast<std::uint64_t>((most - 1) / least));
    const std::int64_t low = least << Below(doublings);
    return Between(low, std::min(most, 2 * low));
  }

 private:
  std::uint64_t state_;
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_DECIDE_RNG_H_
