#include "explain/chances.h"

#include <algorithm>
#include <iterator>
#include <optional>

namespace detsim::explain {
namespace {

constexpr std::size_t kMaxHints = 6;
// A smaller rise may be luck.
constexpr int kMinRise = 3;

using Samples = std::map<std::uint64_t, std::uint32_t>;

// The middle of the steepest rise that is not yet down to one step. The rise to certainty counts
// however small it is.
std::optional<std::uint64_t> NextMoment(const Samples& samples) {
  std::optional<std::uint64_t> next;
  int steepest = kMinRise - 1;
  bool certain = true;
  for (auto later = samples.rbegin(); std::next(later) != samples.rend(); ++later) {
    const auto& [step, failed] = *std::next(later);
    const bool is_edge = certain && failed < kRunsPerMoment;
    certain = certain && !is_edge;
    const int rise =
        static_cast<int>(later->second) - static_cast<int>(failed) + (is_edge ? kMinRise - 1 : 0);
    if (later->first - step < 2 || rise <= steepest) continue;
    steepest = rise;
    next = step + (later->first - step) / 2;
  }
  return next;
}

}  // namespace

absl::StatusOr<Samples> SampleChances(
    std::uint64_t last_step, const std::vector<std::uint64_t>& hints,
    absl::FunctionRef<absl::StatusOr<bool>(const internal::Branch&)> fails) {
  Samples samples = {{last_step, kRunsPerMoment}};
  std::vector<std::uint64_t> planned(
      hints.end() - static_cast<std::ptrdiff_t>(std::min(hints.size(), kMaxHints)), hints.end());
  planned.push_back(0);
  while (samples.size() < kMaxMoments) {
    const std::optional<std::uint64_t> step =
        planned.empty() ? NextMoment(samples) : planned.back();
    if (!step) break;
    if (!planned.empty()) planned.pop_back();
    if (*step > last_step || samples.contains(*step)) continue;
    std::uint32_t failed = 0;
    // Every moment has the same seeds, so that luck moves their counts together.
    for (std::uint64_t seed = 1; seed <= kRunsPerMoment; ++seed) {
      const absl::StatusOr<bool> outcome = fails({*step, seed});
      if (absl::IsOutOfRange(outcome.status())) return samples;
      if (!outcome.ok()) return outcome.status();
      failed += *outcome ? 1 : 0;
    }
    samples[*step] = failed;
  }
  return samples;
}

}  // namespace detsim::explain
