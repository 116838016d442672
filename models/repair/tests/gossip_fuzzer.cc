// No bytes crash a gossip parser, an error names a line, and neither blank lines nor a byte order
// mark change what is read.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "absl/strings/match.h"
#include "detsim/repair/gossip.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace repair = detsim::repair;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  repair::ParseHistoricGossip(bytes, repair::SplitRule::kEverySlash);
  repair::ParseHistoricGossip(bytes, repair::SplitRule::kSkipsHostnames);

  const auto endpoints = repair::ParseGossip(bytes);
  if (!endpoints.ok()) {
    if (!absl::StartsWith(endpoints.status().message(), "line ")) std::abort();
    return 0;
  }
  if (bytes.starts_with('\xFF') || bytes.starts_with('\xFE')) return 0;  // UTF-16.
  if (repair::ParseGossip("\xEF\xBB\xBF\r\n" + std::string(bytes) + "\n \n") != endpoints) {
    std::abort();
  }
  return 0;
}
