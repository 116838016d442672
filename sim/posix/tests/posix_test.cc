#include "detsim/posix.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <iostream>
#include <mutex>
#include <sstream>
#include <string>
#include <thread>

#include "detsim/gtest.h"
#include "detsim/scenario.h"

int CountCall();
void AddOne(int& count);
std::string SeenByConstructor();

namespace detsim {
namespace {

DETSIM_TEST(Posix, EachLifeOfEachNodeHasItsOwnLibraryGlobals) {
  const auto count = [] {
    for (int calls = 1; calls <= 3; ++calls) {
      EXPECT_EQ(CountCall(), calls);
      sleep(1);
    }
  };
  sim.AddNode("server", posix::Process(count));
  sim.AddClient("client", posix::Process(count));
  sim.Allow(Crashes("server").UpTo(std::chrono::seconds(1)));
}

DETSIM_TEST(Posix, NodesFindEachOtherByNameAndEachSeedHasANewProcess) {
  static int runs = 0;
  EXPECT_EQ(++runs, 1);
  sim.AddNode("server", [](Env& env) {
    Socket socket = *env.Bind(53);
    for (Datagram request; socket.Receive(request).ok();)
      socket.Reply(request, "pong").IgnoreError();
  });
  sim.AddClient("client", posix::Process([] {
                  addrinfo* found = nullptr;
                  ASSERT_EQ(getaddrinfo("server", "53", nullptr, &found), 0);
                  const int udp = socket(AF_INET, SOCK_DGRAM, 0);
                  ASSERT_EQ(connect(udp, found->ai_addr, found->ai_addrlen), 0);
                  char reply[8] = {};
                  EXPECT_EQ(write(udp, "ping", 4), 4);
                  EXPECT_EQ(read(udp, reply, sizeof reply), 4);
                  EXPECT_STREQ(reply, "pong");
                }));
}

TEST(PosixStory, ACrashLosesStdioBuffersAndFreesSharedLocks) {
  static std::mutex shared;
  Sim sim;
  Node node = sim.AddNode("node", posix::Process([] {
                            const std::lock_guard lock(shared);
                            std::FILE* const file = std::fopen("detsim-log", "a");
                            std::fputs("flushed ", file);
                            std::fflush(nullptr);
                            std::fputs("buffered ", file);
                            pause();
                          }));
  sim.RunFor(std::chrono::seconds(1));
  node.Restart();
  sim.RunFor(std::chrono::seconds(1));
  EXPECT_EQ(*node.disk().ReadFile("detsim-log"), "flushed flushed ");
}

TEST(PosixStory, AConnectionNeverReachesTheHost) {
  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  ASSERT_EQ(bind(listener, generic, size), 0);
  ASSERT_EQ(listen(listener, 1), 0);
  ASSERT_EQ(getsockname(listener, generic, &size), 0);
  int error = 0;
  Sim sim;
  sim.AddClient("client", posix::Process([&] {
                  if (connect(socket(AF_INET, SOCK_STREAM, 0), generic, size) != 0) error = errno;
                }));
  sim.Run();
  EXPECT_EQ(error, ECONNREFUSED);
  EXPECT_EQ(accept(listener, nullptr, nullptr), -1);
  close(listener);
}

TEST(PosixStory, TheFirstThreadMayExitBeforeTheOthers) {
  bool finished = false;
  Sim sim;
  sim.AddNode("node", posix::Process([&] {
                std::thread([&] { finished = sleep(1) == 0; }).detach();
                pthread_exit(nullptr);
              }));
  EXPECT_FALSE(sim.Run().failure.has_value());
  EXPECT_TRUE(finished);
}

// The copy is newly executed, so the kernel has laid out its memory differently.
TEST(PosixStory, ThreadIdsAreTheSameInEveryProcess) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  std::ostringstream ids;
  {
    Sim sim;
    sim.AddClient("client", posix::Process([&] {
                    ids << std::this_thread::get_id();
                    std::thread([&] { ids << " " << std::this_thread::get_id(); }).join();
                  }));
    sim.Run();
  }
  EXPECT_DEATH((std::cerr << "ids " << ids.str() << ".", std::abort()), "ids " + ids.str() + "[.]");
}

TEST(PosixStory, ARaceFailsTheRunOnlyOnRequest) {
  const auto run = [](const posix::Options& options) {
    const auto race = [] {
      int count = 0;
      std::thread other([&] { AddOne(count); });
      AddOne(count);
      other.join();
    };
    Sim sim;
    sim.AddClient("client", posix::Process(race, options));
    return sim.Run().failure.value_or(Failure()).invariant;
  };
  EXPECT_EQ(run({}), "");
  EXPECT_EQ(run({.check_races = true}), "data-race");
}

DETSIM_TEST(Posix, NodesAndLivesDoNotRaceWithEachOther) {
  static std::mutex mutex;
  int& count = sim.Make<int>();
  const auto add = [&count] {
    const auto add_locked = [&] {
      const std::lock_guard lock(mutex);
      AddOne(count);
      EXPECT_GT(count, 0);
    };
    std::thread other(add_locked);
    add_locked();
    other.join();
  };
  sim.AddNode("server", posix::Process(add, {.check_races = true}));
  sim.AddClient("client", posix::Process(add, {.check_races = true}));
  sim.Allow(Crashes("server").UpTo(std::chrono::seconds(1)));
}

TEST(PosixStory, TimeoutsAreDecisionsOnlyOnRequest) {
  const auto count_timeouts = [](bool timeouts) {
    int count = 0;
    const auto wait = [&] {
      auto answer = std::async(std::launch::async, [] {});
      count += answer.wait_for(std::chrono::seconds(1)) == std::future_status::timeout ? 1 : 0;
    };
    for (int seed = 1; seed <= 30; ++seed) {
      RunSeed(seed, [&](Sim& sim) {
        sim.AddClient("client", posix::Process(wait, {.timeouts = timeouts}));
      });
    }
    return count;
  };
  EXPECT_EQ(count_timeouts(false), 0);
  EXPECT_GT(count_timeouts(true), 0);
}

TEST(PosixStory, AWaitIsStuckBesideAnotherNodesTicker) {
  Sim sim;
  sim.AddNode("clock", [](Env& env) {
    while (env.Sleep(std::chrono::seconds(1)).ok()) {
    }
  });
  const auto wait = [] {
    std::promise<void> never;
    never.get_future().wait();
  };
  sim.AddClient("client", posix::Process(wait, {.stuck_after = 500}));
  const Failure failure = sim.Run().failure.value();
  EXPECT_EQ(failure.invariant, "stuck-wait");
  EXPECT_EQ(failure.node, "client");
  EXPECT_LT(failure.time, std::chrono::seconds(700));
}

TEST(PosixStory, ALibrarysConstructorSeesTheSimulatedMachine) {
  EXPECT_TRUE(SeenByConstructor().starts_with("4 processors at 1704067200")) << SeenByConstructor();
}

TEST(PosixStory, WhatANodeAllocatedOutlivesItAndItsRun) {
  std::string kept;
  for (const char letter : {'a', 'b'}) {
    Sim sim;
    Node node = sim.AddNode("node", posix::Process([&] { kept += std::string(100, letter); }));
    sim.RunFor(std::chrono::seconds(1));
    node.Restart();
    sim.RunFor(std::chrono::seconds(1));
    EXPECT_EQ(std::system("exit 0"), 0);  // Its loader reads the cycle counter.
  }
  EXPECT_EQ(kept, std::string(200, 'a') + std::string(200, 'b'));
}

TEST(PosixStory, ACrashFreesTheLockOfAStandardStream) {
  Sim sim;
  Node node = sim.AddNode("node", posix::Process([] { flockfile(stdout), pause(); }));
  sim.RunFor(std::chrono::seconds(1));
  node.Crash();
  ASSERT_EQ(ftrylockfile(stdout), 0);
  funlockfile(stdout);
}

TEST(PosixStory, AThreadCanFailTheRun) {
  Sim sim;
  sim.AddClient("client", posix::Process([&] { sim.Fail("own-check", "it does not hold"); }));
  EXPECT_EQ(sim.Run().failure.value().invariant, "own-check");
}

}  // namespace
}  // namespace detsim
