// g++ -std=c++20 doctest_example.cc $(pkg-config --cflags --libs detsim-runner)

#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include <string>

#include "detsim/sweep.h"

namespace {

std::string failed_assertion;  // In this process's run.

struct PassOnAssertions : doctest::IReporter {
  explicit PassOnAssertions(const doctest::ContextOptions& /*options*/) {}

  void log_assert(const doctest::AssertData& data) override {
    if (!data.m_failed || !failed_assertion.empty()) return;
    failed_assertion = detsim::Concat(data.m_expr, " is false at ", data.m_file, ":", data.m_line);
  }

  void report_query(const doctest::QueryData&) override {}
  void test_run_start() override {}
  void test_run_end(const doctest::TestRunStats&) override {}
  void test_case_start(const doctest::TestCaseData&) override {}
  void test_case_reenter(const doctest::TestCaseData&) override {}
  void test_case_end(const doctest::CurrentTestCaseStats&) override {}
  void test_case_exception(const doctest::TestCaseException&) override {}
  void subcase_start(const doctest::SubcaseSignature&) override {}
  void subcase_end() override {}
  void log_message(const doctest::MessageData&) override {}
  void test_case_skipped(const doctest::TestCaseData&) override {}
};
REGISTER_LISTENER("detsim", 1, PassOnAssertions);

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
