#include "detsim/reports/junit.h"

#include <cstdint>
#include <string_view>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "detsim/reports/summary.h"
#include "detsim/reports/text.h"
#include "detsim/text.h"

namespace detsim::reports {
namespace {

std::string XmlLine(std::string_view text) {
  return absl::StrReplaceAll(OneLine(text),
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

std::string XmlLines(std::string_view text) {
  std::string xml;
  for (const std::string& line : Lines(text)) xml += XmlLine(line) + "\n";
  return xml;
}

class JunitSuite {
 public:
  JunitSuite(std::string_view name, std::int64_t elapsed_ns)
      : name_(XmlLine(name)),
        // Jenkins would take all before the last dot for a package.
        class_name_(absl::StrReplaceAll(name_, {{".", "_"}})),
        seconds_(absl::StrFormat("%.3f", 1e-9 * static_cast<double>(elapsed_ns))) {}

  // The case that stands for the whole sweep carries its time.
  void Passed(std::string_view name, std::string_view output) {
    AddCase(name, seconds_, Concat("<system-out>", XmlLines(output), "</system-out>"));
  }
  void Failed(std::string_view name, const proto::Failure& failure, std::string_view details) {
    ++failures_;
    AddCase(name, "0", Problem("failure", failure.invariant(), failure.message(), details));
  }
  void Skipped(std::string_view name, std::string_view details) {
    ++skipped_;
    AddCase(name, "0",
            Concat("<skipped message=\"known failure\"/><system-out>", XmlLines(details),
                   "</system-out>"));
  }
  void Error(std::string_view name, std::string_view message, std::string_view details = "") {
    ++errors_;
    AddCase(name, "0", Problem("error", "no-verdict", message, details));
  }

  std::string Xml() const {
    if (tests_ == 0) return "";
    return Concat("  <testsuite name=\"", name_, "\" tests=\"", tests_, "\" failures=\"", failures_,
                  "\" errors=\"", errors_, "\" skipped=\"", skipped_, "\" time=\"", seconds_,
                  "\">\n", cases_, "  </testsuite>\n");
  }

 private:
  static std::string Problem(std::string_view tag, std::string_view type, std::string_view message,
                             std::string_view details) {
    return Concat("<", tag, " type=\"", XmlLine(type), "\" message=\"", XmlLine(message), "\">",
                  XmlLines(details), "</", tag, ">");
  }

  void AddCase(std::string_view name, std::string_view seconds, const std::string& body) {
    ++tests_;
    cases_ += Concat("    <testcase classname=\"", class_name_, "\" name=\"", XmlLine(name),
                     "\" time=\"", seconds, "\">\n      ", body, "\n    </testcase>\n");
  }

  std::string name_;
  std::string class_name_;
  std::string seconds_;
  std::string cases_;
  int tests_ = 0;
  int failures_ = 0;
  int errors_ = 0;
  int skipped_ = 0;
};

std::string SweepSuite(const proto::Sweep& sweep, const Style& style) {
  JunitSuite suite(SweepName(sweep.settings()), sweep.elapsed_ns());
  for (const proto::Finding& finding : sweep.findings()) {
    const proto::Failure& failure = finding.failure();
    // Without the seed, so that a CI system can follow one bug from build to build.
    const std::string name =
        Concat(failure.invariant(), failure.place().empty() ? "" : " at ", failure.place());
    if (finding.known()) {
      suite.Skipped(name, FindingText(sweep, finding, style));
    } else {
      suite.Failed(name, failure, FindingText(sweep, finding, style));
    }
  }
  if (sweep.has_divergence()) {
    suite.Error("determinism", sweep.divergence().summary(), DivergenceText(sweep, style));
  }
  for (const std::string& error : sweep.errors()) suite.Error("sweep", error);
  const Conclusion conclusion = Conclude(sweep);
  if (conclusion == Conclusion::kPassed) suite.Passed("sweep", SweepText(sweep, style));
  if (conclusion == Conclusion::kInterrupted) {
    suite.Error("sweep", "the sweep did not finish", SweepText(sweep, style));
  }
  return suite.Xml();
}

}  // namespace

std::string ResultsJunit(const proto::Results& results, const std::string& program) {
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"detsim\">\n";
  for (const proto::Sweep& sweep : results.sweeps()) xml += SweepSuite(sweep, {.program = program});
  JunitSuite problems("detsim", 0);
  for (const std::string& gap : results.gaps()) problems.Error("shards", gap);
  for (const std::string& error : results.errors()) problems.Error("results", error);
  return xml + problems.Xml() + "</testsuites>\n";
}

}  // namespace detsim::reports
