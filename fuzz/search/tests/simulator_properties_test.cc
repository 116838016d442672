// Properties of the simulator itself, under every strategy.

#include <algorithm>
#include <map>

#include "detsim/channel.h"
#include "detsim/rpc.h"
#include "property.h"
#include "support.h"

namespace detsim::internal {
namespace {

void RunAnySeed(absl::FunctionRef<void(Sim&)> build) {
  const auto seed = *rc::gen::arbitrary<std::uint64_t>();
  const std::string strategy = *rc::gen::elementOf(SeededStrategyNames());
  const Verdict verdict = RunSeed(seed, build, strategy);
  if (verdict.failure) RC_FAIL(verdict.failure->message);
}

std::vector<int> AnyNumbers(int below) {
  return *rc::gen::container<std::vector<int>>(rc::gen::inRange(0, below));
}

TEST(SimulatorProperty, TimersFireExactlyOnTimeAndCancelledOnesNever) {
  ExpectProperty(100, [] {
    const std::vector<int> lengths = AnyNumbers(50);
    std::vector<int> fired;
    RunAnySeed([&](Sim& sim) {
      sim.AddClient("client", [&](Env& env) {
        TaskGroup group(env);
        for (const int length : lengths) {
          group.Spawn("sleeper", [&, length] {
            if (!env.Sleep(length * 1s).ok()) return;
            RC_ASSERT(sim.Now() == length * 1s);
            fired.push_back(length);
          });
        }
        env.Sleep(25500ms).IgnoreError();
      });
    });
    std::vector<int> due = lengths;
    std::erase_if(due, [](int length) { return length > 25; });
    std::ranges::sort(due);
    RC_ASSERT(fired == due);
  });
}

TEST(SimulatorProperty, ASleepIsNeverShortByItsOwnClockWhateverTheFaults) {
  ExpectProperty(100, [] {
    const std::vector<int> lengths = AnyNumbers(1'000'000);
    RunAnySeed([&](Sim& sim) {
      sim.AddClient("client", [&](Env& env) {
        for (const int length : lengths) {
          const Instant start = env.Now();
          RC_ASSERT(env.Sleep(length * 7ns).ok());
          RC_ASSERT(env.Now() - start >= length * 7ns);
        }
      });
      sim.Allow(ClockDrift("*", 100'000) | ClockJumps() | Stalls() | Pauses());
    });
  });
}

TEST(SimulatorProperty, LocksExcludeAndChannelsLoseNothing) {
  ExpectProperty(100, [] {
    std::vector<int> values = AnyNumbers(1000);
    const auto capacity = *rc::gen::inRange<std::size_t>(1, 5);
    std::vector<int> received;
    RunAnySeed([&](Sim& sim) {
      sim.AddClient("client", [&](Env& env) {
        Mutex mutex(env);
        Channel<int> channel(env, capacity);
        int inside = 0;
        TaskGroup group(env);
        for (const int value : values) {
          group.Spawn("sender", [&, value] { RC_ASSERT(channel.Send(value).ok()); });
          group.Spawn("receiver", [&] {
            const int got = *channel.Receive();
            const MutexLock lock(mutex);
            RC_ASSERT(++inside == 1);
            env.Point("inside");
            received.push_back(got);
            --inside;
          });
        }
        RC_ASSERT(group.Join().ok());
      });
      sim.Allow(Stalls() | Pauses());
    });
    RC_ASSERT(std::ranges::is_permutation(received, values));
  });
}

TEST(SimulatorProperty, TheNetworkDoesOnlyWhatIsAllowed) {
  ExpectProperty(200, [] {
    const bool may_lose = *rc::gen::arbitrary<bool>();
    const bool may_copy = *rc::gen::arbitrary<bool>();
    const int count = *rc::gen::inRange(1, 40);
    std::map<std::string, int> arrivals;
    RunAnySeed([&](Sim& sim) {
      sim.AddNode("server", [&](Env& env) {
        Socket socket = *env.Bind(kPort);
        for (Datagram datagram; socket.Receive(datagram).ok();) ++arrivals[datagram.payload];
      });
      sim.AddClient("client", [&](Env& env) {
        Socket socket = *env.Bind();
        for (int i = 0; i < count; ++i) {
          RC_ASSERT(socket.Send(*env.Resolve("server", kPort), Concat(i)).ok());
        }
        env.Sleep(1s).IgnoreError();
      });
      sim.Allow(Delays());
      if (may_lose) sim.Allow(MessageLoss() | Partitions() | OneWayPartitions());
      if (may_copy) sim.Allow(Duplicates());
    });
    for (int i = 0; i < count; ++i) {
      RC_ASSERT(arrivals[Concat(i)] >= (may_lose ? 0 : 1));
      RC_ASSERT(arrivals[Concat(i)] <= (may_copy ? 2 : 1));
    }
    RC_ASSERT(std::ssize(arrivals) == count);
  });
}

// Three nodes that call each other, with locks, choices and every fault.
void BuildChatter(Sim& sim, const RunInput& /*input*/) {
  static constexpr Method<Int64Value, Int64Value> kPing{"Ping"};
  for (int node = 0; node < 3; ++node) {
    sim.AddNode(Concat("node-", node), [node](Env& env) {
      Mutex mutex(env);
      RpcServer server(env, kPort);
      server.Handle(kPing, [&](const Int64Value& request, Int64Value& reply) {
        const MutexLock lock(mutex);
        reply.set_value(request.value() + env.Choose("mood", 3));
        return env.Sleep(1ms);
      });
      const RpcClient next(env, Concat("node-", (node + 1) % 3), kPort);
      TaskGroup callers(env);
      for (int caller = 0; caller < 3; ++caller) {
        callers.Spawn("caller", [&] {
          while (env.Sleep(1s).ok()) {
            const std::int64_t now = env.WallNow().time_since_epoch().count();
            const std::int64_t salt = static_cast<std::int64_t>(env.RandomBelow(100));
            next.Call(kPing, NumberOf(now + salt), {.timeout = 1s}).IgnoreError();
          }
        });
      }
      server.Run().IgnoreError();
    });
  }
  sim.Allow((MessageLoss() | Duplicates() | Delays() | Partitions() | OneWayPartitions() |
             Crashes() | Pauses() | Stalls() | ClockOffsets() | ClockJumps() | ClockDrift())
                .UpTo(3s));
  sim.HealAfter(8s);
}

TEST(SimulatorProperty, ARecordingReplaysToTheSameTraceAndTracingChangesNothing) {
  const Scenario scenario{.name = "chatter", .build = BuildChatter};
  const Subject subject{&scenario, "fixed", {}};
  PerKind<std::uint64_t> seen;
  ExpectProperty(100, [&] {
    const auto seed = *rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>());
    const std::string strategy = *rc::gen::elementOf(SeededStrategyNames());
    const RecordedRun run(subject, seed, strategy, *rc::gen::arbitrary<bool>());
    RC_ASSERT(ExecuteSeed(subject, seed, strategy).trace_hash == run.verdict.trace_hash);
    const Replayed replayed = ExecutePlan(subject, run.plan);
    RC_ASSERT(replayed.verdict.trace_hash == run.verdict.trace_hash);
    RC_ASSERT(replayed.unused.empty());
    for (const auto& deviation : run.plan.deviations) ++seen.values[deviation.kind()];
  });
  for (int kind = proto::Deviation::REORDER; kind <= proto::Deviation::CLOCK_DRIFT; ++kind) {
    EXPECT_GT(seen.values[kind], 0) << KindName(static_cast<Kind>(kind));
  }
}

}  // namespace
}  // namespace detsim::internal
