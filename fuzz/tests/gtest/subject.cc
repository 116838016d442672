// A user's test program. The suites named Faulty* fail on purpose, for bridge_test.cc to watch.

#include <gmock/gmock.h>
#include <google/protobuf/wrappers.pb.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>

#include "detsim/generator.h"
#include "detsim/gtest.h"
#include "detsim/select.h"
#include "detsim/traced_sim.h"

namespace {

using detsim::Env;
using google::protobuf::UInt32Value;

constexpr std::uint16_t kPort = 7000;

// A request is "read", or the id of an increment. Each increment is a file, and the answer is their
// number.
void ServeCounter(Env& env, bool deduplicates = true) {
  detsim::Socket socket = *env.Bind(kPort);
  const auto count = [&] { return detsim::Concat(env.disk().List("/")->size()); };
  for (detsim::Datagram request; socket.Receive(request).ok();) {
    if (request.payload != "read") {
      ASSERT_TRUE(env.disk().WriteFile(request.payload + (deduplicates ? "" : count()), "").ok());
    }
    socket.Reply(request, count()).IgnoreError();
  }
}

class CounterClient {
 public:
  CounterClient(Env& env, const char* host) : env_(env), server_(*env.Resolve(host, kPort)) {}

  void AddUntilAcknowledged(int amount) {
    for (int i = 0; i < amount; ++i) Ask(detsim::Concat("add-", ++last_id_, "."));
  }
  int ReadUntilAnswered() { return std::stoi(Ask("read")); }

 private:
  std::string Ask(const std::string& request) {
    detsim::Socket socket = *env_.Bind();
    detsim::Datagram reply;
    do {
      socket.Send(server_, request).IgnoreError();
    } while (!socket.Receive(reply, std::chrono::seconds(1)).ok());
    return reply.payload;
  }

  Env& env_;
  detsim::Address server_;
  int last_id_ = 0;
};

detsim::WorkloadSource Amounts() {
  return detsim::WorkloadGenerator<detsim::NoSetup, UInt32Value>()
      .Add(1, rc::gen::map(rc::gen::inRange(0U, 1000U),
                           [](std::uint32_t amount) {
                             UInt32Value operation;
                             operation.set_value(amount);
                             return operation;
                           }))
      .Length(10, 20)
      .Build();
}

DETSIM_TEST(Sound, RetriesDoNotDoubleCount) {
  sim.AddNode("server", [](detsim::Env& env) { ServeCounter(env); });
  sim.AddClient("client", [](detsim::Env& env) {
    CounterClient counter(env, "server");
    counter.AddUntilAcknowledged(1);
    EXPECT_EQ(counter.ReadUntilAnswered(), 1);
  });
  sim.Allow(detsim::MessageLoss() | detsim::Crashes("server"));
}

DETSIM_TEST(Sound, ABodyMayRunTheSimAndThenCheck) {
  int woken = 0;
  sim.AddClient("client", [&](Env& env) { woken += env.Sleep(std::chrono::hours(1)).ok(); });
  sim.Run();
  EXPECT_EQ(woken, 1);
}

TEST(SoundStory, PrintsItsTraceAndWritesItsPageAndRunsAsASimDoes) {
  const auto tell = [](detsim::Sim& sim) {
    sim.AddNode("server", [](Env& env) { ServeCounter(env); });
    sim.AddClient("client", [&](Env& env) {
      CounterClient(env, "server").AddUntilAcknowledged(1);
      sim.Fail("happy-ending", "there was none");
    });
    return sim.Run().trace_hash;
  };
  detsim::Sim plain(7);
  detsim::TracedSim traced(7);
  EXPECT_EQ(tell(traced), tell(plain));

  std::ostringstream trace;
  traced.PrintTrace(trace);
  EXPECT_THAT(trace.str(), testing::ContainsRegex("-> server.*FAIL happy-ending"));
  const std::string path = testing::TempDir() + "story-" + std::to_string(getpid()) + ".html";
  ASSERT_TRUE(traced.WritePage(path).ok());
  std::ostringstream page;
  page << std::ifstream(path).rdbuf();
  EXPECT_THAT(page.str(), testing::HasSubstr("there was none"));
  EXPECT_FALSE(traced.WritePage(path + "/below-a-file.html").ok());
  std::remove(path.c_str());
}

class SoundFixture : public testing::Test {
 protected:
  static void SetUpTestSuite() { suite_is_set_up = true; }
  void SetUp() override { steps_ += "set up, "; }
  void TearDown() override { EXPECT_EQ(steps_, "set up, body, run"); }

  static inline bool suite_is_set_up = false;
  std::string steps_;
};

DETSIM_TEST_F(SoundFixture, IsFreshForEachRunAndTornDownAfterIt) {
  EXPECT_TRUE(suite_is_set_up);
  sim.AddClient("client", [this](Env&) { steps_ += "run"; });
  steps_ += "body, ";
}

DETSIM_PROPERTY_F(SoundFixture, TakesAWorkload, Amounts()) {
  EXPECT_GE(workload.operations.size(), 10U);
  steps_ += "body, run";
}

TEST_F(SoundFixture, IsSharedWithOrdinaryTests) { steps_ += "body, run"; }

DETSIM_TEST(Skipping, InTheBody) { GTEST_SKIP() << "no such device"; }

DETSIM_TEST(Faulty, Counter) {
  sim.AddNode("server", [](Env& env) { ServeCounter(env, /*deduplicates=*/false); });
  sim.AddClient("client", [](Env& env) {
    CounterClient counter(env, "server");
    counter.AddUntilAcknowledged(1);
    EXPECT_LT(counter.ReadUntilAnswered(), 2);  // @counted-twice
  });
  sim.Allow(detsim::MessageLoss());
}

DETSIM_TEST(Faulty, AssertionStopsItsFunction) {
  sim.AddClient("client", [](Env& env) {
    [&] { ASSERT_FALSE(env.Buggify("rare")) << "the rare path"; }();  // @asserted
    if (HasFatalFailure()) std::puts("the caller saw it");
    EXPECT_FALSE(HasFailure()) << "a second failure";
  });
}

DETSIM_TEST(Faulty, Invariant) {
  sim.Always("never", [] { return absl::InternalError("it does not hold"); });  // @invariant
  sim.AddClient("client", [](Env&) {});
}

DETSIM_TEST(Faulty, Abort) {  // @aborts
  sim.AddClient("client", [](Env& env) {
    if (env.Buggify("rare")) std::abort();
  });
}

DETSIM_TEST(Faulty, EndlessLoop) {
  sim.AddClient("client", [](Env&) {
    for (volatile bool spinning = true; spinning;) {
    }
  });
}

DETSIM_TEST(Faulty, Misuse) { sim.Allow(detsim::Crashes("nobody")); }

DETSIM_TEST(Faulty, ThrowAfterTheRun) {
  sim.AddClient("client", [](Env&) {});
  sim.Run();
  throw std::runtime_error("no result");
}

DETSIM_PROPERTY(Faulty, Property, Amounts()) {
  sim.AddClient("client", [&](Env&) {
    for (const detsim::Operation& operation : workload.operations) {
      EXPECT_LT(operation.As<UInt32Value>().value(), 900U);
    }
  });
}

DETSIM_PROPERTY(Faulty, AnyOperation, Amounts()) { EXPECT_TRUE(workload.operations.empty()); }

DETSIM_PROPERTY(Faulty, SkipWhileShrinking, Amounts()) {
  if (workload.operations.empty()) GTEST_SKIP() << "nothing to do";
  sim.AddClient("client", [](Env&) { ADD_FAILURE() << "a real bug"; });
}

DETSIM_PROPERTY(Faulty, SkipSomeSeeds, Amounts()) {
  if (workload.operations.size() != 17) GTEST_SKIP() << "not this length";
  sim.AddClient("client", [](Env&) { ADD_FAILURE() << "a real bug"; });
}

DETSIM_PROPERTY(Partly, Skipped, Amounts()) {
  sim.AddClient("client", [&](Env&) { EXPECT_LE(workload.operations.size(), 15U); });
  if (workload.operations.size() > 15) GTEST_SKIP() << "too long";
}

DETSIM_TEST(Faulty, RecordsProperties) {
  RecordProperty("owner", "storage");
  sim.AddClient("client", [](Env& env) {
    const bool rare = env.Buggify("rare");
    RecordProperty("rare", rare ? "yes" : "no");
    EXPECT_FALSE(rare);
  });
}

DETSIM_TEST(Faulty, SelectsOutOfTurn) {
  sim.AddClient("client", [](Env& env) {
    detsim::Channel<int> first(env);
    detsim::Channel<int> second(env);
    ASSERT_TRUE(first.TrySend(1) && second.TrySend(2));
    EXPECT_EQ(detsim::Select(env, {first, second}).value(), 0U);
  });
}

DETSIM_TEST(Faulty, ChildReturns) {
  sim.AddClient("client", [](Env&) { fork(); });
}

const pid_t kFirstProcess = getpid();

DETSIM_TEST(Faulty, StartValue) {
  sim.AddClient("client", [](Env& env) {
    env.Sleep(std::chrono::milliseconds(kFirstProcess)).IgnoreError();
  });
}

class FaultyFixture : public testing::Test {
 protected:
  testing::MockFunction<void()> mock_;
};

DETSIM_TEST_F(FaultyFixture, MockIsNeverCalled) {
  EXPECT_CALL(mock_, Call());  // @never-called
}

}  // namespace
