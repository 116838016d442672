// The hash functions behind decision keys, noise and the trace hash. Replay files depend on their
// exact results, so they never change.

#ifndef DETSIM_INTERNAL_HASH_H_
#define DETSIM_INTERNAL_HASH_H_

#include <cstdint>
#include <string_view>

namespace detsim::internal {

__extension__ using Uint128 = unsigned __int128;

// Combines two words with one wide multiplication. Order matters.
constexpr std::uint64_t Mix(std::uint64_t a, std::uint64_t b) {
  const Uint128 product = Uint128{a ^ 0x9e3779b97f4a7c15} * (b ^ 0xd6e8feb86659fd93);
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

// SplitMix64's output function: every input bit affects every output bit.
constexpr std::uint64_t Scramble(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

// Maps uniform bits to [0, bound).
constexpr std::uint64_t ScaleBelow(std::uint64_t bits, std::uint64_t bound) {
  return static_cast<std::uint64_t>(Uint128{bits} * bound >> 64);
}

// FNV-1a, scrambled. For short names.
constexpr std::uint64_t HashName(std::string_view name) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : name) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return Scramble(hash);
}

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_HASH_H_
