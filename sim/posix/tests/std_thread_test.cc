// What abi/std_thread.h assumes of libstdc++. This program defines pthread_create itself, to see
// what a std::thread passes there.

#include "abi/std_thread.h"

#include <gtest/gtest.h>

#include <cerrno>
#include <system_error>
#include <thread>

namespace {

const void* callable = nullptr;

void Read(int /*number*/) {}
void Write(int /*number*/) {}

bool IsReadOrWrite(const void* address) {
  return address == reinterpret_cast<const void*>(&Read) ||
         address == reinterpret_cast<const void*>(&Write);
}

template <class Function>
const void* CallableOf(Function function) {
  EXPECT_THROW(std::thread(function, 1).join(), std::system_error);
  return callable;
}

TEST(Abi, AStdThreadShowsItsFunction) {
  EXPECT_EQ(CallableOf(Read), reinterpret_cast<const void*>(&Read));
  EXPECT_EQ(CallableOf(Write), reinterpret_cast<const void*>(&Write));
}

TEST(Abi, AStdThreadShowsWhichLambdaItRuns) {
  const auto make = [](void (*captured)(int)) { return [captured](int n) { captured(n); }; };
  const void* const first = CallableOf(make(Read));
  EXPECT_EQ(CallableOf(make(Write)), first);
  EXPECT_NE(CallableOf([](int /*number*/) {}), first);
}

}  // namespace

extern "C" int pthread_create(pthread_t* /*handle*/, const pthread_attr_t* /*attributes*/,
                              void* (* /*start*/)(void*), void* argument) noexcept {
  callable = detsim::internal::posix::CallableOfStdThread(argument, IsReadOrWrite);
  return EAGAIN;
}
