// What src/abi/ and the thread storage assume of glibc and libstdc++. A failure here means that one
// of them has changed its private parts.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <pthread.h>

#include <cstdio>
#include <random>
#include <set>
#include <utility>

#include "abi/lock_fields.h"
#include "abi/runtime_location.h"
#include "abi/streams.h"
#include "core/boundary.h"
#include "detsim/posix.h"
#include "detsim/sim.h"

namespace detsim::internal::posix {
namespace {

TEST(Abi, ASourceLocationPointsToItsFourFields) {
  const RuntimeLocation record = {"file", "function", 12, 34};
  const std::source_location where = record.get();
  EXPECT_STREQ(where.file_name(), "file");
  EXPECT_STREQ(where.function_name(), "function");
  EXPECT_EQ(where.line(), 12U);
  EXPECT_EQ(where.column(), 34U);
}

TEST(Abi, AMutexShowsItsTypeAndItsEnd) {
  for (const int type : {PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_ERRORCHECK}) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutex_t mutex;
    pthread_mutex_init(&mutex, &attributes);
    EXPECT_EQ(TypeOf(&mutex), type);
    EXPECT_FALSE(IsDestroyed(&mutex));
    pthread_mutex_destroy(&mutex);
    EXPECT_TRUE(IsDestroyed(&mutex));
  }
}

TEST(Abi, AConditionVariableShowsItsClockBesideTheSpareWord) {
  for (const clockid_t clock : {CLOCK_REALTIME, CLOCK_MONOTONIC}) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, clock);
    pthread_cond_t condition;
    pthread_cond_init(&condition, &attributes);
    EXPECT_EQ(std::exchange(SpareWordOf(&condition), UINT32_MAX), 0U);
    EXPECT_EQ(ClockOf(&condition), clock);
    EXPECT_EQ(pthread_cond_broadcast(&condition), 0);
    EXPECT_EQ(pthread_cond_destroy(&condition), 0);
  }
}

TEST(Abi, AReadWriteLockLeavesItsSpareWordAlone) {
  pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
  EXPECT_EQ(std::exchange(SpareWordOf(&lock), UINT32_MAX), 0U);
  for (const auto take : {pthread_rwlock_tryrdlock, pthread_rwlock_trywrlock}) {
    EXPECT_EQ(take(&lock), 0);
    EXPECT_EQ(pthread_rwlock_unlock(&lock), 0);
  }
  EXPECT_EQ(SpareWordOf(&lock), UINT32_MAX);
}

TEST(Abi, EveryOpenStreamIsListed) {
  std::FILE* const file = std::fopen("/dev/null", "r");
  std::set<std::FILE*> listed;
  ForEachStream([&](std::FILE* stream) { listed.insert(stream); });
  EXPECT_THAT(listed, testing::IsSupersetOf({stdout, file}));
  std::fclose(file);
}

TEST(Abi, RandomDeviceFollowsTheSeed) {
  const auto draw = [] {
    unsigned number = 0;
    Sim sim;
    sim.AddClient("client", detsim::posix::Process([&] { number = std::random_device()(); }));
    sim.Run();
    return number;
  };
  const unsigned first = draw();
  EXPECT_NE(first, 0U);
  EXPECT_EQ(draw(), first);
}

TEST(Dispatch, ARefusalNamesItsCause) {
  using testing::AllOf;
  using testing::HasSubstr;
  using testing::Not;
  EXPECT_THAT(WhyNoDispatch({.release = "4.4.0", .version = "#1 SMP Sun Jan 10 15:06:54 PST 2016"}),
              AllOf(HasSubstr("gVisor"), Not(HasSubstr("5.11"))));
  EXPECT_THAT(WhyNoDispatch({.release = "5.4.0-42-generic"}), HasSubstr("Linux 5.11"));
  EXPECT_THAT(WhyNoDispatch({.release = "6.1.0"}),
              AllOf(HasSubstr("sandbox"), Not(HasSubstr("5.11"))));
}

}  // namespace
}  // namespace detsim::internal::posix
