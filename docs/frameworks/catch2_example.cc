// g++ -std=c++20 catch2_example.cc $(pkg-config --cflags --libs detsim-runner)
// With Catch2 3, add catch2-with-main to the packages.

#include <string>

#include "detsim/sweep.h"

namespace {
std::string failed_assertion;  // In this process's run.
}  // namespace

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
using ListenerBase = Catch::EventListenerBase;
using ListenerResult = void;
#else
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
using ListenerBase = Catch::TestEventListenerBase;
using ListenerResult = bool;
#endif

namespace {

struct PassOnAssertions : ListenerBase {
  using ListenerBase::ListenerBase;

  ListenerResult assertionEnded(const Catch::AssertionStats& stats) override {
    const Catch::AssertionResult& result = stats.assertionResult;
    if (!result.isOk() && failed_assertion.empty()) {
      failed_assertion =
          detsim::Concat(result.getExpression(), " is false at ", result.getSourceInfo().file, ":",
                         result.getSourceInfo().line);
    }
    return ListenerResult();
  }
};
CATCH_REGISTER_LISTENER(PassOnAssertions)

void BuildCounter(detsim::Sim& sim, const detsim::RunInput& input) {
  failed_assertion.clear();
  sim.Always("assertion", [] {
    return failed_assertion.empty() ? absl::OkStatus() : absl::InternalError(failed_assertion);
  });
  sim.AddClient("client", [&](detsim::Env& env) {
    const bool retries = env.Buggify("the reply is lost");
    const int count = retries && input.variant == "no-dedup" ? 2 : 1;
    CHECK(count == 1);
  });
}

void Search(const char* variant) {
  const detsim::Report report = detsim::Sweep(
      {.name = "counter", .variants = {{"fixed"}, {"no-dedup"}}, .build = BuildCounter}, variant);
  if (!report.passed) FAIL(report.text);
}

TEST_CASE("passes") { Search("fixed"); }
TEST_CASE("fails") { Search("no-dedup"); }

}  // namespace
