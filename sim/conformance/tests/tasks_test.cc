#include <atomic>
#include <functional>
#include <mutex>
#include <stdexcept>

#include "conformance.h"
#include "detsim/channel.h"

namespace detsim {
namespace {

DETSIM_CONFORMS(Time, ASleepLastsAtLeastAsLongAsAsked) {
  const Instant start = env.Now();
  EXPECT_OK(env.Sleep(kMoment));
  EXPECT_GE(env.Now() - start, kMoment);
  EXPECT_OK(env.Sleep(-1s));
  EXPECT_GE(env.WallNow().time_since_epoch(), std::chrono::years(50));
}

DETSIM_CONFORMS(Randomness, VariesAndChoicesArePlain) {
  const std::uint64_t first = env.Random();
  EXPECT_NE(env.Random(), first);
  EXPECT_LT(env.RandomBelow(3), 3);
  EXPECT_EQ(env.Choose("choice", 10), 0);
}

DETSIM_CONFORMS(Randomness, AJitterVariesWithinItsRange) {
  env.Milestone("begun");
  const Duration first = env.Jitter("timeout", 1s, 1h);
  EXPECT_GE(first, 1s);
  EXPECT_LE(first, 1h);
  EXPECT_NE(env.Jitter("timeout", 1s, 1h), first);
  EXPECT_EQ(env.Jitter("timeout", 1s, 1s), 1s);
  EXPECT_THROW(env.Jitter("timeout", 2s, 1s), std::invalid_argument);
}

DETSIM_CONFORMS(Tasks, AreCancelledAndJoinedByTheirHandle) {
  std::vector<Code> codes;
  {
    const Task task = env.Spawn("sleeper", [&] {
      codes.push_back(CodeOf(env.Sleep(1h)));
      codes.push_back(CodeOf(env.Sleep(1h)));
      codes.push_back(CodeOf(env.Uninterrupted([&] { return env.Sleep(kMoment); })));
    });
    EXPECT_OK(env.Sleep(kMoment));
    EXPECT_FALSE(task.finished());
  }
  EXPECT_THAT(codes, ElementsAre(Code::kCancelled, Code::kCancelled, Code::kOk));
}

DETSIM_CONFORMS(Tasks, HaveReleasedTheirCapturesOnceJoined) {
  auto captured = std::make_shared<int>();
  Task task = env.Spawn("holder", [captured] {});
  EXPECT_OK(task.Join());
  EXPECT_TRUE(task.finished());
  EXPECT_EQ(captured.use_count(), 1);
}

DETSIM_CONFORMS(Tasks, InAGroupAreAllCancelledBeforeAnyIsJoined) {
  constexpr int kTasks = 20;
  std::atomic<int> cancelled = 0;
  {
    TaskGroup group(env);
    for (int i = 0; i < kTasks; ++i) {
      group.Spawn("worker", [&] {
        if (absl::IsCancelled(env.Sleep(kForever))) ++cancelled;
        while (cancelled < kTasks) EXPECT_OK(env.Uninterrupted([&] { return env.Sleep(1ms); }));
      });
    }
  }
  EXPECT_EQ(cancelled, kTasks);
}

DETSIM_CONFORMS(Tasks, InAGroupMayAddToItWhileItIsJoined) {
  std::atomic<int> leaves = 0;
  std::function<void(int)> branch;
  TaskGroup group(env);
  branch = [&](int depth) {
    EXPECT_OK(env.Sleep(1ms));
    if (depth == 0) ++leaves;
    for (int i = 0; i < 2 && depth > 0; ++i)
      group.Spawn("branch", [&, depth] { branch(depth - 1); });
  };
  group.Spawn("root", [&] { branch(5); });
  EXPECT_OK(group.Join());
  EXPECT_EQ(leaves, 32);
}

DETSIM_CONFORMS(Tasks, AddedToAGroupThatIsBeingDestroyedAreCancelled) {
  Code late = Code::kOk;
  {
    TaskGroup group(env);
    group.Spawn("first", [&] {
      EXPECT_CODE(env.Sleep(kForever), kCancelled);
      group.Spawn("late", [&] { late = CodeOf(env.Sleep(kForever)); });
    });
  }
  EXPECT_EQ(late, Code::kCancelled);
}

DETSIM_CONFORMS(Tasks, ObeyTheEarliestOfNestedTimeouts) {
  env.WithTimeout(1h, [&] { EXPECT_OK(env.Sleep(1ms)); });
  env.WithTimeout(kMoment, [&] {
    EXPECT_CODE(env.WithTimeout(1h, [&] { return env.Sleep(1h); }), kDeadlineExceeded);
    EXPECT_CODE(env.Interruption(), kDeadlineExceeded);
  });
  EXPECT_OK(env.Interruption());
}

DETSIM_CONFORMS(Tasks, CanBeInterruptedWhileJoining) {
  Task sleeper = env.Spawn("sleeper", [&] { env.Sleep(kForever).IgnoreError(); });
  EXPECT_CODE(env.WithTimeout(kMoment, [&] { return sleeper.Join(); }), kDeadlineExceeded);
  EXPECT_EQ(Interrupted(env, [&] { return CodeOf(sleeper.Join()); }), Code::kCancelled);
}

DETSIM_CONFORMS(Mutex, ExcludesAcrossBlockingCalls) {
  Mutex mutex(env);
  int count = 0;
  TaskGroup group(env);
  for (int i = 0; i < 8; ++i) {
    group.Spawn("adder", [&] {
      for (int j = 0; j < 5; ++j) {
        const std::lock_guard lock(mutex);
        const int seen = count;
        EXPECT_OK(env.Sleep(100us));
        count = seen + 1;
      }
    });
  }
  EXPECT_OK(group.Join());
  EXPECT_EQ(count, 40);
}

DETSIM_CONFORMS(Mutex, BelongsToTheTaskThatLockedIt) {
  Mutex mutex(env);
  const MutexLock lock(mutex);
  const Task other = env.Spawn("other", [&] {
    EXPECT_FALSE(mutex.try_lock());
    EXPECT_THROW(mutex.unlock(), std::logic_error);
  });
}

DETSIM_CONFORMS(CondVar, WakesOnNotifyAndOtherwiseTimesOut) {
  Mutex mutex(env);
  CondVar changed(env);
  bool ready = false;
  const auto await = [&](Duration timeout) {
    const MutexLock lock(mutex);
    return CodeOf(changed.Await(mutex, [&] { return ready; }, timeout));
  };
  const auto notify = [&](Task&) {
    const MutexLock lock(mutex);
    ready = true;
    changed.NotifyAll();
  };
  EXPECT_EQ(await(kMoment), Code::kDeadlineExceeded);
  EXPECT_EQ(Interrupted(env, [&] { return await(kForever); }), Code::kCancelled);
  EXPECT_EQ(Interrupted(env, [&] { return await(kForever); }, notify), Code::kOk);
}

DETSIM_CONFORMS(Channel, KeepsOrderPushesBackAndDrainsAfterClosing) {
  Channel<std::unique_ptr<int>> channel(env, 5);
  EXPECT_CODE(channel.Receive(kMoment), kDeadlineExceeded);
  int sent = 0;
  while (channel.TrySend(std::make_unique<int>(sent))) ++sent;
  EXPECT_EQ(sent, 5);
  const Task sender = env.Spawn("sender", [&] {
    for (; sent < 8; ++sent) EXPECT_OK(channel.Send(std::make_unique<int>(sent)));
    channel.Close();
  });
  std::vector<int> received;
  for (auto value = channel.Receive(); value.ok(); value = channel.Receive()) {
    received.push_back(**value);
  }
  EXPECT_THAT(received, ElementsAre(0, 1, 2, 3, 4, 5, 6, 7));
  EXPECT_CODE(channel.Receive(), kOutOfRange);
  EXPECT_CODE(channel.Send(nullptr), kFailedPrecondition);
}

DETSIM_CONFORMS(Channel, LosesNothingAmongManySendersAndReceivers) {
  Channel<int> channel(env, 2);
  std::atomic<int> sum = 0;
  TaskGroup senders(env);
  TaskGroup receivers(env);
  for (int i = 0; i < 4; ++i) {
    senders.Spawn("sender", [&] {
      for (int value = 1; value <= 250; ++value) EXPECT_OK(channel.Send(value));
    });
    receivers.Spawn("receiver", [&] {
      for (auto value = channel.Receive(); value.ok(); value = channel.Receive()) sum += *value;
    });
  }
  EXPECT_OK(senders.Join());
  channel.Close();
  EXPECT_OK(receivers.Join());
  EXPECT_EQ(sum, 4 * 250 * 251 / 2);
}

}  // namespace
}  // namespace detsim
