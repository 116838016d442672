// What only the real back end has: its options, and threads that it did not start.

#include "detsim/real.h"

#include <thread>

#include "conformance.h"
#include "detsim/mutex.h"

namespace detsim {
namespace {

TEST(RealEnv, RefusesBadOptionsByName) {
  const TemporaryDirectory directory;
  EXPECT_EQ(MakeRealEnv({.bind_address = "here"}).status(),
            absl::InvalidArgumentError("'here' is not an IPv4 address"));
  EXPECT_CODE(MakeRealEnv({.hosts = {{"peer", "1.2.3"}}}), kInvalidArgument);
  EXPECT_CODE(MakeRealEnv({.directory = directory.path() + "/missing"}), kNotFound);
}

TEST(RealEnv, BindsToLoopbackUnlessToldAnotherAddress) {
  const auto usual = MakeRealEnv().value();
  EXPECT_EQ(usual->Bind()->address().ip, 0x7f000001);
  EXPECT_EQ(usual->Listen()->address().ip, 0x7f000001);
  EXPECT_EQ(MakeRealEnv({.bind_address = "127.0.0.2"}).value()->Bind()->address().ip, 0x7f000002);
}

TEST(RealEnv, ResolvesItsHostsAndNumbers) {
  const auto env =
      MakeRealEnv({.hosts = {{"peer", "127.0.0.3"}}, .use_system_resolver = false}).value();
  EXPECT_EQ(env->Resolve("peer", 7)->ToString(), "127.0.0.3:7");
  EXPECT_EQ(env->Resolve("127.0.0.4", 7)->ToString(), "127.0.0.4:7");
}

TEST(RealEnv, KeepsItsFilesUnderItsDirectory) {
  const TemporaryDirectory directory;
  EXPECT_OK(MakeRealEnv({.directory = directory.path()}).value()->disk().WriteFile("/file", "abc"));
  EXPECT_EQ(std::filesystem::file_size(directory.path() + "/file"), 3);
}

TEST(RealEnv, PassesOnLogsAndGauges) {
  std::vector<std::string> heard;
  RealOptions options;
  options.on_log = [&](Severity, std::string_view line, Location) { heard.emplace_back(line); };
  options.on_gauge = [&](std::string_view name, std::int64_t value) {
    heard.push_back(Concat(name, "=", value));
  };
  const auto env = MakeRealEnv(options).value();
  env->Log(Severity::kDebug, "unheard");
  env->Log(Severity::kInfo, "took ", 2s);
  env->SetGauge("queue", 3);
  EXPECT_THAT(heard, ElementsAre("took 2s", "queue=3"));
}

TEST(RealEnv, CancelsItsDetachedTasksAsItIsDestroyed) {
  absl::Status status;
  {
    const auto owned = MakeRealEnv().value();
    owned->Spawn("sleeper", [&status, &env = *owned] { status = env.Sleep(kForever); }).Detach();
  }
  EXPECT_CODE(status, kCancelled);
}

TEST(RealEnv, ServesThreadsThatItDidNotStart) {
  const auto env = MakeRealEnv().value();
  Mutex mutex(*env);
  int count = 0;
  const auto add = [&] {
    for (int i = 0; i < 10'000; ++i) {
      const MutexLock lock(mutex);
      ++count;
    }
  };
  std::thread foreign(add);
  add();
  foreign.join();
  EXPECT_EQ(count, 20'000);
}

}  // namespace
}  // namespace detsim
