#include <gtest/gtest.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "detsim/internal/controls.h"
#include "detsim/sim.h"
#include "detsim/task.h"

namespace detsim::internal {
namespace {

TEST(Position, NamesTheRunningTaskAndIsEmptyOutsideARun) {
  Sim sim;
  sim.AddClient("client", [](Env& env) {
    env.Yield();
    EXPECT_EQ(CurrentStep(), 2);
    EXPECT_EQ(CurrentPosition()->node, "client");
    EXPECT_EQ(CurrentPosition()->task, "main");
    EXPECT_FALSE(CurrentPosition(&env)->stack_overflow);
  });
  EXPECT_EQ(sim.Run().steps, 2);
  EXPECT_EQ(CurrentStep(), 0);
  EXPECT_FALSE(CurrentPosition().has_value());
}

#if defined(__x86_64__) && !defined(DETSIM_SANITIZE)
std::atomic<int> readings = 0;
std::atomic<int> bad_readings = 0;

void ReadPosition(int /*signal*/) {
  const std::optional<Position> at = CurrentPosition(&readings);
  if (!at) return;
  ++readings;
  const bool whole = at->node.empty()
                         ? at->task.empty()
                         : at->node == "client" && (at->task == "main" || at->task == "child");
  if (!whole || at->stack_overflow) ++bad_readings;
}

// The processor's trap flag raises SIGTRAP after every instruction.
void SetSingleStepping(bool on) {
  constexpr std::uint64_t kTrapFlag = 0x100;
  const std::uint64_t flags = __builtin_ia32_readeflags_u64();
  __builtin_ia32_writeeflags_u64(on ? flags | kTrapFlag : flags & ~kTrapFlag);
}

TEST(Position, IsWholeAtEveryInstructionWhileTasksStartSwitchAndEnd) {
  const auto previous = signal(SIGTRAP, &ReadPosition);
  // A new thread has no tasks from earlier runs, so its pool has to grow.
  std::thread([] {
    Sim sim;
    sim.AddClient("client", [](Env& env) {
      SetSingleStepping(true);
      for (int round = 0; round < 2; ++round) {
        const Task first = env.Spawn("child", [] {});
        const Task second = env.Spawn("child", [] {});
        env.Yield();
      }
      SetSingleStepping(false);
    });
    sim.Run();
  }).join();
  signal(SIGTRAP, previous);
  EXPECT_GT(readings, 1000);
  EXPECT_EQ(bad_readings, 0);
}
#endif

}  // namespace
}  // namespace detsim::internal
