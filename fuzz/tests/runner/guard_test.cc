#include "absl/base/config.h"
#include "program.h"

namespace detsim::runner {
namespace {

class GuardTest : public ProgramTest, public ::testing::WithParamInterface<const char*> {};

TEST_P(GuardTest, ReportsTheFirstDifferingEvent) {
  const Finished run =
      Detsim(std::string("run flaky --seeds 1..64 --jobs 1 --variant ") + GetParam());
#ifdef ABSL_HAVE_ADDRESS_SANITIZER
  // Its allocator holds freed blocks back and hands out ascending addresses, so this order repeats.
  if (std::string_view(GetParam()) == "pointer-order" && run.status == 0) {
    EXPECT_THAT(run.out, HasSubstr("7 runs repeated exactly"));
    return;
  }
#endif
  EXPECT_EQ(run.status, 3);
  EXPECT_THAT(run.out, AllOf(HasSubstr("NONDETERMINISM"), HasSubstr("Likely causes"),
                             ContainsRegex("event +goes on  flaky sleep +goes on  flaky sleep")));
}

INSTANTIATE_TEST_SUITE_P(Sources, GuardTest,
                         ::testing::Values("static-counter", "start-value", "real-clock",
                                           "hash-map", "protobuf-map", "pointer-order"));

TEST_F(GuardTest, IsSilentOnDeterministicCode) {
  const Finished run = Detsim("run flaky --seeds 1..64");
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.out, HasSubstr("7 runs repeated exactly"));
}

TEST_F(GuardTest, BlamesAStaticOnlyWhenFreshProcessesAgree) {
  EXPECT_THAT(Detsim("run flaky --variant static-counter").out,
              AllOf(HasSubstr("--isolate"), Not(HasSubstr("the real clock"))));
  EXPECT_THAT(Detsim("run flaky --variant real-clock").out,
              AllOf(Not(HasSubstr("--isolate")), HasSubstr("the real clock")));
}

TEST_F(GuardTest, BlamesAValueFromTheProgramsStartWhenOnlyANewStartDiffers) {
  for (const char* command :
       {"run flaky --variant start-value", "run flaky --variant start-value --set fail=1"}) {
    const Finished run = Detsim(command);
    EXPECT_EQ(run.status, 3);
    EXPECT_THAT(run.out, AllOf(HasSubstr("fixed when the program starts"),
                               Not(HasSubstr("the real clock"))));
  }
}

TEST_F(GuardTest, IsolationMakesAStaticRepeat) {
  EXPECT_EQ(Detsim("run flaky --variant static-counter --seeds 1..16 --isolate").status, 0);
}

TEST_F(GuardTest, AFailureThatDoesNotRepeatHasNoVerdict) {
  const Finished run = Detsim("run flaky --variant real-clock --set fail=1 --json");
  EXPECT_EQ(run.status, 3);
  EXPECT_THAT(run.json()["problems"].At(0).text(), HasSubstr("failed doomed"));
}

}  // namespace
}  // namespace detsim::runner
