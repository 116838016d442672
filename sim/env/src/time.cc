#include "detsim/time.h"

#include <cstdint>

#include "absl/strings/str_cat.h"

namespace detsim {
namespace {

// `count` in units of `unit`, with at most three decimals and no trailing zeros.
std::string InUnits(std::uint64_t count, std::uint64_t unit, const char* suffix) {
  std::string text =
      absl::StrCat(count / unit, ".", absl::Dec(count % unit * 1000 / unit, absl::kZeroPad3));
  text.erase(text.find_last_not_of('0') + 1);
  if (text.back() == '.') text.pop_back();
  return text + suffix;
}

std::string InTwoUnits(std::uint64_t count, std::uint64_t ratio, const char* large,
                       const char* small) {
  std::string text = absl::StrCat(count / ratio, large);
  if (count % ratio != 0) absl::StrAppend(&text, count % ratio, small);
  return text;
}

std::string FormatMagnitude(std::uint64_t ns) {
  constexpr std::uint64_t kSecond = 1'000'000'000;
  constexpr std::uint64_t kHour = 3600 * kSecond;
  if (ns == 0) return "0s";
  if (ns < 1000) return InUnits(ns, 1, "ns");
  if (ns < 1'000'000) return InUnits(ns, 1000, "us");
  if (ns < kSecond) return InUnits(ns, 1'000'000, "ms");
  if (ns < 60 * kSecond) return InUnits(ns, kSecond, "s");
  if (ns < kHour) return InTwoUnits(ns / kSecond, 60, "m", "s");
  if (ns < 24 * kHour) return InTwoUnits(ns / (60 * kSecond), 60, "h", "m");
  return InTwoUnits(ns / kHour, 24, "d", "h");
}

}  // namespace

std::string FormatDuration(Duration duration) {
  if (duration == kForever) return "forever";
  const auto bits = static_cast<std::uint64_t>(duration.count());
  return duration < Duration::zero() ? "-" + FormatMagnitude(0 - bits) : FormatMagnitude(bits);
}

}  // namespace detsim
