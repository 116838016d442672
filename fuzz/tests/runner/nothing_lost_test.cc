#include <sys/wait.h>

#include <csignal>
#include <sstream>

#include "absl/base/config.h"
#include "detsim/internal/formats/files.h"
#include "detsim/internal/process/diagnose_exit.h"
#include "detsim/text.h"
#include "program.h"

namespace detsim::runner {
namespace {

struct Death {
  const char* variant;
  const char* invariant;
  const char* limits = "";
  const char* in_backtrace = nullptr;
};

void PrintTo(const Death& death, std::ostream* out) { *out << death.variant; }

class DeathInARun : public ProgramTest, public ::testing::WithParamInterface<Death> {
 protected:
  // The first seed at which any variant has its mishap.
  std::int64_t UnluckySeed() {
    return Detsim("run mishap --variant throws --no-shrink --json").failure()["seed"].integer();
  }
};

TEST_P(DeathInARun, IsAFindingThatReplaysAndTheSweepGoesOn) {
  const Death& death = GetParam();
  const std::int64_t seed = UnluckySeed();
  const Finished run = Detsim(Concat("run mishap --keep-going --no-shrink --json --variant ",
                                     death.variant, " --seeds 1..", seed + 3, " ", death.limits));
  ASSERT_EQ(run.status, 1) << run.err;
  EXPECT_EQ(run.json()["runs"].integer(), seed + 3);
  const Json failure = run.failure();
  EXPECT_EQ(failure["invariant"].text(), death.invariant);
  EXPECT_EQ(failure["seed"].integer(), seed);
  EXPECT_EQ(failure["node"].text(), "server");
  EXPECT_EQ(failure["task"].text(), "worker-7");
  if (death.in_backtrace != nullptr) {
    EXPECT_THAT(run.err, ContainsRegex(Concat("Backtrace:.*", death.in_backtrace)));
  }

  const Finished replay =
      Detsim(Concat("replay --trace ", failure["replay_file"].text(), " ", death.limits));
  EXPECT_EQ(replay.status, 1) << replay.out;
  EXPECT_THAT(replay.out,
              ContainsRegex(Concat(">> [^\n]*misbehave.*\n!! [^\n]*FAIL ", death.invariant)));
}

constexpr Death kDeaths[] = {
    {"segfault", "segfault", "", "WriteToProtectedPage"},
    {"abort", "abort", "", "abort"},
    {"overflow", "stack-overflow", "", "RecurseDeeply"},
    {"loop", "hang", "--hang-after 100ms", "SpinForever"},
    {"blocked", "hang", "--hang-after 50ms", "BlockForever"},
    {"logs-for-ever", "hang", "--hang-after 100ms"},
    {"stops-itself", "hang", "--hang-after 50ms"},
    {"child-returns", "fork"},
    {"hog", "out-of-memory", "--memory 32"},
    {"killed", "killed"},
    {"terminated", "fatal-signal"},
    {"exit", "exit"},
    {"throws", "uncaught-exception"},
    {"busy", "step-limit"},
#ifdef ABSL_HAVE_ADDRESS_SANITIZER
    {"use-after-free", "sanitizer"},
    {"signed-overflow", "sanitizer"},
#endif
};

INSTANTIATE_TEST_SUITE_P(Kinds, DeathInARun, ::testing::ValuesIn(kDeaths));

TEST_F(DeathInARun, ShowsWhatTheRunPrintedLast) {
  EXPECT_THAT(Detsim("run mishap --variant abort").out, HasSubstr("Output:\n    about to abort\n"));
}

TEST_F(DeathInARun, HasSourceLinesInItsBacktrace) {
  EXPECT_THAT(Detsim("run mishap --variant segfault --no-shrink").out,
              ContainsRegex("WriteToProtectedPage..  mishap_scenario.cc:[0-9]+"));
}

TEST(DiagnoseExit, ASanitizersReportGivesTheCauseAndThePlace) {
  const auto diagnose = [](const char* output) {
    const RunResult death =
        DiagnoseExit({.cause = CrashRecord::Cause::kSanitizer}, 0, output, Limits());
    return death.outcome.failure().message() + " at " + death.outcome.failure().place();
  };
  EXPECT_EQ(diagnose("...\nSUMMARY: AddressSanitizer: heap-use-after-free a.cc:3:7 in F()\n..."),
            "AddressSanitizer: heap-use-after-free at a.cc:3");
  EXPECT_EQ(diagnose("a.cc:4:1: runtime error: division by zero\n"
                     "SUMMARY: UndefinedBehaviorSanitizer: undefined-behavior a.cc:4:1\n"),
            "runtime error: division by zero at a.cc:4");
}

class NothingLostTest : public ProgramTest {
 protected:
  // Starts an endless sweep, and waits for its first failure to be on disk.
  pid_t StartSweep(const std::string& environment = "") {
    const pid_t process =
        Start(environment +
              " exec ./detsim run mishap --variant throws --for 1h --keep-going --jobs 2 --json");
    EXPECT_TRUE(
        Await([&] { return Read("out/results.txtpb").find(".replay") != std::string::npos; }));
    return process;
  }

  static std::vector<pid_t> ChildrenOf(pid_t parent) {
    std::vector<pid_t> children;
    const std::vector<std::string> processes = ListFolder("/proc", "", "").value();
    for (const std::string& path : processes) {
      if (StatusField(path, "PPid") == Concat(parent))
        children.push_back(std::stoi(path.substr(6)));
    }
    return children;
  }

  static bool IsAlive(pid_t process) {
    const std::string state = StatusField(Concat("/proc/", process), "State");
    return !state.empty() && state != "Z";
  }

  static std::string StatusField(const std::string& folder, const std::string& name) {
    std::istringstream status(ReadTextFile(folder + "/status").value_or(""));
    std::string word;
    while (status >> word && word != name + ":") {
    }
    return status >> word ? word : "";
  }
};

TEST_F(NothingLostTest, AnInterruptWritesTheResultsSoFar) {
  for (const int signal : {SIGINT, SIGTERM}) {
    Shell("rm -rf out");
    const pid_t process = StartSweep();
    kill(process, signal);
    const Finished run = Finish(process);
    EXPECT_EQ(run.status, 130);
    EXPECT_EQ(run.json()["result"].text(), "interrupted");
    EXPECT_THAT(Read("out/results.txtpb"),
                AllOf(HasSubstr("state: INTERRUPTED"),
                      HasSubstr(Concat("runs: ", run.json()["runs"].integer(), "\n"))));
    EXPECT_EQ(Detsim("replay " + run.failure()["replay_file"].text()).status, 1);
  }
}

TEST_F(NothingLostTest, KillingTheParentEndsItsWorkersAndKeepsItsFailures) {
  const pid_t process = StartSweep("HOLD_ONCE_WRITTEN='out/*.replay'");
  std::vector<pid_t> workers;
  ASSERT_TRUE(Await([&] { return (workers = ChildrenOf(process)).size() >= 2; }));
  kill(process, SIGKILL);
  Finish(process);
  EXPECT_TRUE(Await([&] { return std::ranges::none_of(workers, IsAlive); }));
  EXPECT_EQ(Detsim("replay out").status, 1);
}

TEST_F(NothingLostTest, AnUnwritableFolderIsAnErrorThatStillPrintsTheSeed) {
  Write("file", "");
  const Finished run = Detsim("run counter --variant no-dedup --out file/out");
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(run.out,
              ContainsRegex("Rerun: +./detsim run counter --variant no-dedup --seed [0-9]+"));
  EXPECT_THAT(run.err, ContainsRegex("error: .*cannot write file/out/counter-no-dedup"));
}

TEST_F(NothingLostTest, AFullDiskIsAnErrorThatStillPrintsTheSeed) {
  const Finished full = Detsim("run counter --variant no-dedup --junit /dev/full");
  EXPECT_EQ(full.status, 2);
  EXPECT_THAT(full.err, HasSubstr("No space left on device"));

  // A limit on the size of files makes writes fail partway. It does not apply to the pipe.
  const Finished limited = Shell(
      "rm -r out; (ulimit -f 1; ./detsim run counter --variant no-dedup 2>&1; echo status $?) | "
      "cat");
  EXPECT_THAT(limited.out, AllOf(ContainsRegex("FAIL counter/no-dedup  seed [0-9]+"),
                                 HasSubstr("File too large"), HasSubstr("status 2")));
  EXPECT_THAT(Shell("ls out").out, AllOf(Not(HasSubstr(".replay")), Not(HasSubstr(".tmp"))));
}

}  // namespace
}  // namespace detsim::runner
