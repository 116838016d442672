#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "detsim/repair/gossip.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"
#include "lines.h"

namespace detsim::repair {
namespace {

constexpr auto kNowhere = std::string_view::npos;

enum Key { kDc, kRack, kStatus, kStatusWithPort, kHostId, kReleaseVersion, kLoad, kGeneration };
constexpr std::array<std::string_view, 8> kKeyNames = {
    "DC", "RACK", "STATUS", "STATUS_WITH_PORT", "HOST_ID", "RELEASE_VERSION", "LOAD", "generation"};

std::string Excerpt(std::string_view text) {
  constexpr std::size_t kMaxQuotedBytes = 60;
  return Concat("\"", absl::CHexEscape(std::string(text.substr(0, kMaxQuotedBytes))),
                text.size() > kMaxQuotedBytes ? "...\"" : "\"");
}

template <class Number>
bool ParseWhole(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

bool IsIp(int family, std::string_view address) {
  if (family == AF_INET6) address = address.substr(0, address.find('%'));  // Drops the zone.
  in6_addr parsed{};
  return inet_pton(family, std::string(address).c_str(), &parsed) == 1;
}

bool IsNothingOrPort(std::string_view text) {
  std::uint16_t port = 0;
  return text.empty() || (text.starts_with(':') && ParseWhole(text.substr(1), port));
}

// The address in "[hostname]/address[:port]".
std::optional<std::string_view> AddressInHeader(std::string_view header) {
  const std::size_t slash = header.find('/');
  if (slash == kNowhere || header.find_first_of(" \t") != kNowhere) return std::nullopt;
  const std::string_view rest = header.substr(slash + 1);
  if (IsIp(AF_INET6, rest)) return rest;
  if (const std::size_t close = rest.find(']'); rest.starts_with('[') && close != kNowhere) {
    const std::string_view address = rest.substr(1, close - 1);
    if (IsIp(AF_INET6, address) && IsNothingOrPort(rest.substr(close + 1))) return address;
  }
  const std::string_view address = rest.substr(0, rest.find(':'));
  if (IsIp(AF_INET, address) && IsNothingOrPort(rest.substr(address.size()))) return address;
  return std::nullopt;
}

// The length of a leading "VERSION:", or 0.
std::size_t VersionLength(std::string_view value) {
  const std::size_t digits = value.find_first_not_of("0123456789");
  return digits != 0 && digits != kNowhere && value[digits] == ':' ? digits + 1 : 0;
}

// The lines under one header.
class Record {
 public:
  explicit Record(std::string_view address) : address_(address) {}

  absl::Status Add(const GossipLine& line) {
    const std::string_view name = line.text.substr(0, line.text.find(':'));
    const auto is_word = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
    if (name.empty() || name == line.text || !std::ranges::all_of(name, is_word)) {
      return ErrorAtLine(line.number, Concat("expected KEY:value, found ", Excerpt(line.text)));
    }
    const auto key =
        static_cast<std::size_t>(std::ranges::find(kKeyNames, name) - kKeyNames.begin());
    if (key == kKeyNames.size()) return absl::OkStatus();
    if (values_[key]) {
      return ErrorAtLine(line.number,
                         Concat("a second ", name, " for ", address_, "; is a header missing?"));
    }
    const std::string_view value = line.text.substr(name.size() + 1);
    values_[key] = value;
    if (key == kDc || key == kRack || key == kGeneration) return absl::OkStatus();

    // Only a datacenter's or rack's own name can begin like a version, so the others settle it.
    (VersionLength(value) > 0 ? has_versions_ : lacks_versions_) = true;
    const std::string_view bare = value.substr(VersionLength(value));
    if (key == kLoad && !(ParseWhole(bare, load_.emplace()) && std::isfinite(*load_))) {
      return ErrorAtLine(line.number, Concat("LOAD is not a number: ", Excerpt(bare)));
    }
    return absl::OkStatus();
  }

  Endpoint ToEndpoint() const {
    std::optional<std::string> status =
        ValueOf(values_[kStatusWithPort] ? kStatusWithPort : kStatus);
    if (status) status = status->substr(0, status->find(','));
    return {.address = address_,
            .dc = ValueOf(kDc),
            .rack = ValueOf(kRack),
            .status = std::move(status),
            .host_id = ValueOf(kHostId),
            .release_version = ValueOf(kReleaseVersion),
            .load = load_};
  }

 private:
  std::optional<std::string> ValueOf(Key key) const {
    const std::optional<std::string>& value = values_[key];
    if (!value || (lacks_versions_ && !has_versions_)) return value;
    return value->substr(VersionLength(*value));
  }

  std::string address_;
  std::array<std::optional<std::string>, kKeyNames.size()> values_;
  std::optional<double> load_;
  bool has_versions_ = false;
  bool lacks_versions_ = false;
};

}  // namespace

absl::StatusOr<std::vector<Endpoint>> ParseGossip(std::string_view bytes) {
  std::vector<Endpoint> endpoints;
  std::optional<Record> record;
  DETSIM_RETURN_IF_ERROR(ForEachLine(bytes, [&](const GossipLine& line) {
    if (line.indented && record) return record->Add(line);
    const std::optional<std::string_view> address = AddressInHeader(line.text);
    if (line.indented || !address) {
      return ErrorAtLine(line.number,
                         Concat("expected an unindented header, [hostname]/address[:port], found ",
                                line.indented ? "the indented " : "", Excerpt(line.text)));
    }
    if (record) endpoints.push_back(record->ToEndpoint());
    record.emplace(*address);
    return absl::OkStatus();
  }));
  if (!record) return ErrorAtLine(1, "the text is blank, but gossip has at least one endpoint");
  endpoints.push_back(record->ToEndpoint());
  return endpoints;
}

}  // namespace detsim::repair
