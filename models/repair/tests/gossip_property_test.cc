// gossip-faithful: printed gossip reads back as one endpoint per header, with its own fields.

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <functional>
#include <string>
#include <vector>

#include "detsim/repair/gossip.h"
#include "detsim/text.h"

namespace detsim::repair {
namespace {

// What a printed text may have beyond the form that every version of Reaper could read.
struct Features {
  bool hostnames = false;
  bool slashes_in_values = false;
  bool the_rest = false;  // IPv6, any names, missing fields and STATUS_WITH_PORT.
};

int Below(int bound) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, bound)); }
bool Maybe(bool allowed = true) { return allowed && Below(2) == 1; }

std::string NameFrom(const std::string& alphabet) {
  const auto length = static_cast<std::size_t>(Below(8)) + 1;
  return *rc::gen::container<std::string>(length, rc::gen::elementOf(alphabet));
}

// Appends an arbitrary endpoint to `text`, and returns it.
Endpoint PrintEndpoint(const Features& features, bool versioned, std::string& text) {
  Endpoint endpoint;
  const bool ipv6 = Maybe(features.the_rest);
  endpoint.address = Concat(ipv6 ? "2001:db8:0:0:0:0:0:" : "192.0.2.", Below(256));
  if (Maybe(features.hostnames)) text += NameFrom("abc12");
  const bool port = Maybe();
  text += ipv6 && port ? Concat("/[", endpoint.address, "]") : Concat("/", endpoint.address);
  text += Concat(port ? ":7000" : "", "\n  generation:1\n  heartbeat:2\n");

  const auto print = [&](std::string_view key, const std::string& value) {
    text += Concat("  ", key, ":", versioned ? Concat(Below(1000), ":") : "", value, "\n");
  };
  const auto field = [&](std::string_view key, const char* plain) -> std::optional<std::string> {
    if (features.the_rest && Below(4) == 0) return std::nullopt;
    const bool any = features.the_rest && (key == "DC" || key == "RACK");
    std::string value = NameFrom(any ? "aZ12_-.:/,\"" : plain);
    print(key, value);
    return value;
  };
  endpoint.status = *rc::gen::element<std::string>("NORMAL", "LEFT", "shutdown");
  const bool with_port = Maybe(features.the_rest);
  print(with_port ? "STATUS_WITH_PORT" : "STATUS", *endpoint.status + ",-42");
  if (Maybe(with_port)) print("STATUS", "BOOT,-42");
  if (Maybe(features.slashes_in_values)) print("X2", NameFrom("abc12") + "/7");
  endpoint.dc = field("DC", "abC12-");
  endpoint.rack = field("RACK", "abC12-");
  endpoint.host_id = field("HOST_ID", "abc12-");
  endpoint.release_version = field("RELEASE_VERSION", "123.");
  if (!Maybe(features.the_rest)) {
    const int thousands = Below(100'000);
    print("LOAD", Concat(thousands, Maybe() ? ".0E3" : "000.0"));
    endpoint.load = thousands * 1000.0;
  }
  return endpoint;
}

using Reader = std::function<std::vector<Endpoint>(const std::string&)>;

Reader Historic(SplitRule rule) {
  return [rule](const std::string& text) {
    std::vector<Endpoint> endpoints;
    for (const HistoricEndpoint& old : ParseHistoricGossip(text, rule)) {
      endpoints.push_back({old.address, old.dc, old.rack,
                           old.status.substr(0, old.status.find(' ')), old.host_id,
                           old.release_version, old.load});
    }
    return endpoints;
  };
}

::testing::AssertionResult IsFaithful(const Reader& read, const Features& features) {
  const auto property = [&] {
    const bool versioned = Maybe();
    std::string text;
    std::vector<Endpoint> printed(static_cast<std::size_t>(Below(5)) + 1);
    for (Endpoint& endpoint : printed) endpoint = PrintEndpoint(features, versioned, text);
    if (read(text) != printed) RC_FAIL(text);
  };
  rc::detail::TestParams parameters;
  parameters.seed = 1;
  parameters.maxSuccess = 200;
  rc::detail::TestListenerAdapter quiet;
  const rc::detail::TestResult result =
      rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters, quiet);
  if (result.is<rc::detail::SuccessResult>()) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << result.get<rc::detail::FailureResult>().description;
}

constexpr Features kEverything = {.hostnames = true, .slashes_in_values = true, .the_rest = true};

TEST(GossipFaithful, HoldsForTheLineBasedParser) {
  EXPECT_TRUE(IsFaithful([](const auto& text) { return ParseGossip(text).value(); }, kEverything));
}

TEST(GossipFaithful, SplittingAtEverySlashFailsOnSlashesInValues) {
  const Reader read = Historic(SplitRule::kEverySlash);
  EXPECT_FALSE(IsFaithful(read, kEverything));
  EXPECT_FALSE(IsFaithful(read, {.slashes_in_values = true}));
  EXPECT_TRUE(IsFaithful(read, {.hostnames = true}));
}

TEST(GossipFaithful, SkippingSlashesAfterNamesFailsOnHostnames) {
  const Reader read = Historic(SplitRule::kSkipsHostnames);
  EXPECT_FALSE(IsFaithful(read, kEverything));
  EXPECT_FALSE(IsFaithful(read, {.hostnames = true}));
  EXPECT_TRUE(IsFaithful(read, {.slashes_in_values = true}));
}

}  // namespace
}  // namespace detsim::repair
