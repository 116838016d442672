#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "detsim/internal/formats/names.h"
#include "program.h"

namespace detsim::runner {
namespace {

class CommandLineTest : public ProgramTest {
 protected:
  // What the command prints when both of its streams are a terminal.
  std::string OnTerminal(const std::string& command) {
    const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    EXPECT_EQ(unlockpt(terminal), 0);
    const std::string device = ptsname(terminal);
    const pid_t process = Start("unset NO_COLOR; TERM=xterm " + command + " >" + device + " 2>&1");
    std::string shown;
    std::array<char, 4096> buffer = {};
    for (ssize_t got = 0; (got = read(terminal, buffer.data(), buffer.size())) > 0;) {
      shown.append(buffer.data(), static_cast<std::size_t>(got));
    }
    Finish(process);
    close(terminal);
    return shown;
  }
};

TEST_F(CommandLineTest, ListShowsVariantsAndParameters) {
  EXPECT_THAT(Detsim("list").out, AllOf(ContainsRegex("no-dedup +constructed +counted-once"),
                                        ContainsRegex("operations +8 +1..1000")));
  const Json counter = Detsim("list --json").json()["scenarios"].At(0);
  EXPECT_EQ(counter["name"].text(), "counter");
  EXPECT_EQ(counter["variants"].At(0)["breaks"].size(), 0);
  EXPECT_EQ(counter["variants"].At(1)["name"].text(), "no-dedup");
  EXPECT_EQ(counter["variants"].At(1)["origin"].text(), "constructed");
  EXPECT_EQ(counter["variants"].At(1)["breaks"].At(0).text(), "counted-once");
}

TEST_F(CommandLineTest, BadUsageExitsWith2AndNamesTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"rnu", "did you mean 'run'"},
      {"run countr", "did you mean 'counter'"},
      {"run nope", "unknown scenario 'nope'. The choices are: counter, "},
      {"run counters-2", "did you mean 'counter'"},
      {"check flak", "did you mean 'flaky'"},
      {"run counter --variant no-dedupe", "did you mean 'no-dedup'"},
      {"run counter flaky --variant no-dedup", "unknown variant 'no-dedup' of flaky"},
      {"run counter --set operation=3", "did you mean 'operations'"},
      {"run counter --set operations=0", "must be from 1 to 1000"},
      {"run counter --set operations", "KEY=VALUE"},
      {"run --strategy pcd", "did you mean 'pct'"},
      {"run --keepgoing", "did you mean '--keep-going'"},
      {"run --seed 18446744073709551616", "--seed takes"},
      {"run --seed -1", "--seed takes"},
      {"run --seeds 5..4", "--seeds takes"},
      {"run --seed 1 --seeds 1..2", "not both"},
      {"run --shard 4/4", "--shard takes"},
      {"run --jobs 0", "--jobs takes"},
      {"run --for 10", "--for takes"},
      {"run --commit main", "--commit takes"},
      {"run --known nowhere", "cannot read nowhere"},
      {"run --out --keep-going", "--out needs a value: --out DIR"},
      {"run --out= counter", "--out needs a value"},
      {"run --junit ''", "--junit needs a value"},
      {"run --seed", "--seed needs a value"},
      {"run --json=true", "--json takes no value"},
      {"exec ./program", "exec [OPTIONS] -- PROGRAM"},
      {"exec --variant fixed -- ./program", "unknown option '--variant' of exec"},
      {"replay", "FILE is required"},
      {"merge a", "--out is required"},
      {"", "[SUBCOMMAND]"},
  };
  for (const auto& [arguments, cause] : cases) {
    const Finished finished = Detsim(arguments);
    EXPECT_EQ(finished.status, 2) << arguments;
    EXPECT_THAT(finished.err, HasSubstr(cause)) << arguments;
    EXPECT_EQ(finished.out, "") << arguments;
  }
}

TEST_F(CommandLineTest, BadUsageStillPrintsOneObjectWithJson) {
  const Json json = Detsim("run countr --json").json();
  EXPECT_EQ(json["result"].text(), "error");
  EXPECT_THAT(json["problems"].At(0).text(), HasSubstr("unknown scenario"));
}

TEST_F(CommandLineTest, EachCommandHasHelpWithExamples) {
  for (const std::string command :
       {"list", "run", "check", "replay", "shrink", "report", "merge", "exec"}) {
    const Finished finished = Detsim(command + " --help");
    EXPECT_EQ(finished.status, 0);
    EXPECT_THAT(finished.out, HasSubstr("Examples:\n  ./detsim " + command));
  }
  EXPECT_THAT(Detsim("--version").out, ContainsRegex("^detsim [0-9]+\\.[0-9]+\\.[0-9]+"));
}

TEST_F(CommandLineTest, WhatARunPrintsDoesNotReachTheJson) {
  const Json failure = Detsim("run mishap --variant talkative --json").failure();
  EXPECT_EQ(failure["output"].text(), "}]\" to stdout\nto stderr\n");
  EXPECT_EQ(failure["message"].text(), "</failure> \"quoted\" & \x1b[31m \\xff \\ caf\xc3\xa9");

  const Finished replayed = Detsim("replay --json --trace " + failure["replay_file"].text());
  EXPECT_EQ(replayed.failure()["message"].text(), failure["message"].text());
  EXPECT_THAT(replayed.err, AllOf(HasSubstr("info: \\x1b[2J"), Not(HasSubstr("\x1b"))));
}

TEST_F(CommandLineTest, ATerminalGetsColorAndAProgressBar) {
  EXPECT_THAT(OnTerminal("./detsim run counter --for 300ms --jobs 1"),
              AllOf(ContainsRegex("\rcounter/fixed  \\[[# ]+\\] [0-9]+% .*/s  0 failed"),
                    HasSubstr("\x1b[1;32mPASS")));
  EXPECT_THAT(OnTerminal("NO_COLOR=1 ./detsim run counter --seed 1"),
              AllOf(HasSubstr("PASS"), Not(ContainsRegex("\x1b\\[[0-9;]*m"))));
}

TEST_F(CommandLineTest, AMistakeInTheScenarioIsAnErrorNotAFinding) {
  const Finished finished = Detsim("run mishap --variant misbuilt --json");
  EXPECT_EQ(finished.status, 2);
  EXPECT_EQ(finished.json()["failures"].size(), 0);
  EXPECT_THAT(finished.err, HasSubstr("two nodes are named 'server'"));
}

TEST(ScenarioNames, MustBePlainAndDistinct) {
  const Scenario plain = {.name = "a-1", .build = [](Sim&, const RunInput&) {}};
  Scenario climbing = plain;
  climbing.name = "../a";
  EXPECT_TRUE(CheckScenarios({&plain}).ok());
  EXPECT_THAT(CheckScenarios({&plain, &plain}).ToString(), HasSubstr("declared twice"));
  EXPECT_THAT(CheckScenarios({&climbing}).ToString(), HasSubstr("'../a' must be"));
}

}  // namespace
}  // namespace detsim::runner
