// gossip-faithful: prints gossip in the forms that files of it take, apart from the parser's code.

#include "detsim/repair/gossip.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "checks.h"
#include "detsim/scenarios/draw.h"

namespace detsim::repair {
namespace {

using Lines = std::vector<std::u16string>;

template <class T, std::size_t kCount>
T Pick(Dice& dice, const T (&choices)[kCount]) {
  return choices[dice.Below(kCount)];
}

std::u16string Widen(std::string_view ascii) { return {ascii.begin(), ascii.end()}; }

std::string PrintHeader(Dice& dice, Endpoint& endpoint) {
  const bool ipv6 = dice.OneIn(3);
  const bool port = dice.OneIn(2);
  endpoint.address = Concat(ipv6 ? "2001:db8:0:0:0:0:0:" : "192.0.2.", dice.Below(256));
  if (ipv6 && dice.OneIn(4)) endpoint.address += "%eth0";
  const std::string_view hostname = dice.OneIn(2) ? "node-1.example" : "";
  return Concat(hostname, ipv6 && port ? "/[" : "/", endpoint.address, ipv6 && port ? "]" : "",
                port ? ":47000" : "");
}

Endpoint PrintEndpoint(Dice& dice, bool versioned, std::u16string_view indent, Lines& lines) {
  Endpoint endpoint;
  lines.push_back(Widen(PrintHeader(dice, endpoint)));
  lines.push_back(std::u16string(indent) + u"generation:1700000000");
  const auto print = [&](std::string_view key, std::string_view value) {
    const std::string version = versioned ? Concat(dice.Below(1000), ":") : "";
    lines.push_back(std::u16string(indent) + Widen(Concat(key, ":", version, value)));
  };
  const auto field = [&](std::string_view key, const char* value) -> std::optional<std::string> {
    if (dice.OneIn(5)) return std::nullopt;
    print(key, value);
    return value;
  };
  endpoint.dc = field("DC", Pick(dice, {"dc1", "1:east", "eu/west", "DC 2", "a,b"}));
  endpoint.rack = field("RACK", Pick(dice, {"rack1", "7:r", "42", ":x"}));
  if (dice.OneIn(3)) print("X2", "abc/7");

  endpoint.status = Pick(dice, {"NORMAL", "LEFT", "shutdown"});
  const bool with_port = dice.OneIn(2);
  if (with_port && dice.OneIn(2)) print("STATUS", "BOOT,-42");
  print(with_port ? "STATUS_WITH_PORT" : "STATUS",
        *endpoint.status + Pick(dice, {"", ",-42", ",-42,1700"}));

  endpoint.host_id = field("HOST_ID", "00000000-aaaa-4bbb-8ccc-00000000000d");
  endpoint.release_version = field("RELEASE_VERSION", Pick(dice, {"2.1.20", "4.0-rc1"}));
  if (field("LOAD", Pick(dice, {"2500.5", "2.5005E3"}))) endpoint.load = 2500.5;
  // Characters of two, three and four bytes in UTF-8.
  if (dice.OneIn(4)) lines.push_back(std::u16string(indent) + u"X1:\u00E9\u20AC\U0001F600");
  if (dice.OneIn(4)) lines.emplace_back(dice.OneIn(2) ? indent : u"");
  return endpoint;
}

// Adds a line that is no gossip, and returns its number.
std::size_t Damage(Dice& dice, Lines& lines) {
  using std::literals::operator""sv;
  if (dice.OneIn(8)) {
    lines.insert(lines.begin(), dice.OneIn(2) ? u"  DC:dc1" : u"  /192.0.2.1");
    return 1;
  }
  lines.emplace_back(u"/192.0.2.1");
  lines.emplace_back(u"  DC:dc1");
  lines.emplace_back(Pick(
      dice, {u"  DC:dc2"sv, u"  LOAD:nan"sv, u"  LOAD:1e999"sv, u"  LOAD:inf"sv, u"  LOAD:12kB"sv,
             u"  RACK"sv, u"  :rack1"sv, u"  MY RACK:1"sv, u"  RACK:a\0b"sv, u"RACK:rack1"sv,
             u"192.0.2.2"sv, u"/192.0.2"sv, u"/192.0.2.2:70000"sv, u"/192.0.2.2:7x"sv,
             u"/[2001:db8::1]7000"sv, u"a node/192.0.2.2"sv, u"  RACK:\xD800"sv}));
  return lines.size();
}

// A lone surrogate becomes the three bytes that UTF-8 forbids.
std::string ToUtf8(std::u16string_view text) {
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    std::uint32_t point = text[i];
    if (point >> 10 == 0x36 && i + 1 < text.size() && text[i + 1] >> 10 == 0x37) {
      point = 0x10000 + ((point & 0x3FF) << 10 | (text[++i] & 0x3FF));
    }
    constexpr std::array<std::uint32_t, 4> kLeads = {0, 0xC0, 0xE0, 0xF0};
    int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    bytes += static_cast<char>(kLeads.at(more) | point >> 6 * more);
    while (more-- > 0) bytes += static_cast<char>(0x80 | (point >> 6 * more & 0x3F));
  }
  return bytes;
}

std::string Save(Dice& dice, const Lines& lines) {
  const std::u16string_view end = Pick<const char16_t*>(dice, {u"\n", u"\r\n", u"\r", u" \t\n"});
  const bool utf16 = dice.OneIn(3);
  std::u16string text = utf16 || dice.OneIn(3) ? u"\uFEFF" : u"";
  for (const std::u16string& line : lines) {
    // Files that were joined have a mark in the middle.
    if (line.starts_with(u'/') && dice.OneIn(8)) text += u'\uFEFF';
    (text += line) += end;
  }
  if (dice.OneIn(4)) text.resize(text.size() - end.size());
  if (!utf16) return ToUtf8(text);
  const int first_shift = dice.OneIn(2) ? 8 : 0;
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += {static_cast<char>(unit >> first_shift), static_cast<char>(unit >> (8 - first_shift))};
  }
  return bytes;
}

}  // namespace

void CheckGossipFaithful(Sim& sim, std::uint32_t seed, GossipParser parse) {
  Dice dice{rc::Random(seed)};
  const bool versioned = dice.OneIn(2);
  const std::u16string_view indent = Pick<const char16_t*>(dice, {u"  ", u"\t", u"\u00A0 "});
  Lines lines;
  std::vector<Endpoint> endpoints(dice.OneIn(16) ? 0 : 1 + dice.Below(3));
  for (Endpoint& endpoint : endpoints) endpoint = PrintEndpoint(dice, versioned, indent, lines);
  if (lines.empty()) lines.emplace_back();
  // A file without any endpoint is refused at its first line.
  const std::size_t damaged = dice.OneIn(3) ? Damage(dice, lines) : endpoints.empty() ? 1 : 0;

  const absl::StatusOr<std::vector<Endpoint>> read = parse(Save(dice, lines));
  const auto fail = [&](const std::string& how) {
    sim.Fail(kGossipFaithful, Concat("gossip file ", seed, " ", how));
  };
  if (damaged == 0) {
    if (!read.ok()) return fail(Concat("is refused: ", read.status()));
    if (*read != endpoints) fail("reads as other endpoints than were printed");
  } else if (!absl::IsInvalidArgument(read.status()) ||
             !std::string(read.status().message()).starts_with(Concat("line ", damaged, ":"))) {
    fail(Concat("is wrong in line ", damaged, ", but reading it gives ", read.status()));
  }
}

}  // namespace detsim::repair
