#ifndef DETSIM_TEXT_H_
#define DETSIM_TEXT_H_

#include <chrono>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "detsim/time.h"

namespace detsim {
namespace internal {

template <class T>
const T& Printable(const T& value) {
  return value;  // NOLINT(bugprone-return-const-ref-from-parameter): used within one expression.
}
inline absl::string_view Printable(std::string_view text) { return {text.data(), text.size()}; }
inline std::string Printable(const absl::Status& status) { return status.ToString(); }
template <class Rep, class Period>
std::string Printable(const std::chrono::duration<Rep, Period>& duration) {
  return FormatDuration(duration);
}

}  // namespace internal

// absl::StrCat that also takes std::string_view, durations and statuses.
template <class... Parts>
std::string Concat(const Parts&... parts) {
  return absl::StrCat(internal::Printable(parts)...);
}

}  // namespace detsim

#endif  // DETSIM_TEXT_H_
