// What tests/linux cannot show on one real machine: crashes, power losses and other nodes.

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <netdb.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "detsim/gtest.h"
#include "detsim/posix.h"

namespace detsim {
namespace {

constexpr std::size_t kPage = 4096;

// A node that has run `main` on a durable file of two pages of dots.
struct Stored {
  explicit Stored(std::function<void(int file)> main) {
    node = sim.AddNode("node", posix::Process([main = std::move(main)] {
                         main(open("detsim-pages", O_RDWR));
                         pause();
                       }));
    EXPECT_TRUE(node->disk().WriteFile("detsim-pages", std::string(2 * kPage, '.')).ok());
    sim.RunFor(std::chrono::seconds(1));
  }

  std::string FirstBytesOfPages() {
    const std::string bytes = *node->disk().ReadFile("detsim-pages");
    return {bytes[0], bytes[kPage]};
  }

  Sim sim;
  std::optional<Node> node;
};

char* StoreToBothPages(int file) {
  auto* const bytes =
      static_cast<char*>(mmap(nullptr, 2 * kPage, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  bytes[0] = 'a';
  bytes[kPage] = 'b';
  return bytes;
}

std::string AfterPowerLoss(Unsynced unsynced, std::function<void(int file)> main) {
  Stored stored(std::move(main));
  stored.node->PowerOff(unsynced);
  return stored.FirstBytesOfPages();
}

TEST(PosixMapping, StoresSurviveAKill) {
  Stored stored(StoreToBothPages);
  stored.node->Crash();
  EXPECT_EQ(stored.FirstBytesOfPages(), "ab");
}

TEST(PosixMapping, APowerLossMayTakeWhatWasNotSynced) {
  EXPECT_EQ(AfterPowerLoss(Unsynced::kKept, StoreToBothPages), "ab");
  EXPECT_EQ(AfterPowerLoss(Unsynced::kLost, StoreToBothPages), "..");
  const auto after = [](std::function<void(int, char*)> call) {
    return AfterPowerLoss(Unsynced::kLost, [&](int file) { call(file, StoreToBothPages(file)); });
  };
  EXPECT_EQ(after([](int, char* bytes) { msync(bytes + kPage, 1, MS_SYNC); }), ".b");
  EXPECT_EQ(after([](int, char* bytes) { msync(bytes, 2 * kPage, MS_ASYNC); }), "..");
  EXPECT_EQ(after([](int, char* bytes) { munmap(bytes, 2 * kPage); }), "..");
  EXPECT_EQ(after([](int file, char*) { fdatasync(file); }), "ab");
  EXPECT_EQ(after([](int, char*) { sync(); }), "ab");
}

TEST(PosixAio, AWriteThatHasCompletedIsDurableOnlyIfItAsked) {
  const auto after_write_with = [](int flags) {
    return AfterPowerLoss(Unsynced::kLost, [flags](int file) {
      aio_context_t context = 0;
      iocb block = {};
      block.aio_rw_flags = flags;
      block.aio_lio_opcode = IOCB_CMD_PWRITE;
      block.aio_fildes = file;
      block.aio_buf = reinterpret_cast<std::uintptr_t>("a");
      block.aio_nbytes = 1;
      iocb* blocks[] = {&block};
      io_event event = {};
      ASSERT_EQ(syscall(SYS_io_setup, 1, &context), 0);
      ASSERT_EQ(syscall(SYS_io_submit, context, 1, blocks), 1);
      EXPECT_EQ(syscall(SYS_io_getevents, context, 0, 1, &event, nullptr), 0);  // It takes time.
      EXPECT_EQ(syscall(SYS_io_getevents, context, 1, 1, &event, nullptr), 1);
    });
  };
  EXPECT_EQ(after_write_with(0), "..");
  EXPECT_EQ(after_write_with(RWF_DSYNC), "a.");
}

TEST(PosixNames, LinksAndSocketFilesSurviveOnceTheirDirectoryIsSynced) {
  std::vector<int> links;
  std::vector<int> bind_errors;
  Stored stored([&](int file) {
    struct stat info = {};
    fstat(file, &info);
    links.push_back(static_cast<int>(info.st_nlink));
    const sockaddr_un name = {AF_UNIX, "detsim-socket"};
    const auto* const generic = reinterpret_cast<const sockaddr*>(&name);
    bind_errors.push_back(bind(socket(AF_UNIX, SOCK_STREAM, 0), generic, sizeof name) ? errno : 0);
    if (link("detsim-pages", "detsim-synced") == 0) fsync(open(".", O_RDONLY));
    EXPECT_EQ(link("detsim-pages", "detsim-unsynced"), 0);
  });
  stored.node->PowerOff(Unsynced::kLost);
  stored.node->Restart();
  stored.sim.RunFor(std::chrono::seconds(1));
  EXPECT_EQ(links, (std::vector{1, 2}));
  EXPECT_EQ(bind_errors, (std::vector{0, EADDRINUSE}));
}

TEST(PosixTimers, EndWithTheirProcess) {
  Stored stored([](int /*file*/) { alarm(2); });
  stored.node->Crash();
  stored.sim.RunFor(std::chrono::seconds(5));
  EXPECT_FALSE(stored.sim.Run().failure.has_value());
}

// The C library's gethostbyname reads /etc/hosts, as other resolvers do.
TEST(PosixNetwork, OtherNodesCannotReachALoopbackAddress) {
  Sim sim;
  sim.AddNode("server", posix::Process([] {
                for (const auto& [port, ip] : {std::pair(1, INADDR_LOOPBACK), {2, INADDR_ANY}}) {
                  const sockaddr_in in = {AF_INET, htons(port), {htonl(ip)}};
                  const int listener = socket(AF_INET, SOCK_STREAM, 0);
                  ASSERT_EQ(bind(listener, reinterpret_cast<const sockaddr*>(&in), sizeof in), 0);
                  ASSERT_EQ(listen(listener, 1), 0);
                }
                pause();
              }));
  std::vector<int> errors;
  sim.AddClient("client", posix::Process([&] {
                  const hostent* const server = gethostbyname("server");
                  ASSERT_NE(server, nullptr);
                  sockaddr_in in = {AF_INET};
                  std::memcpy(&in.sin_addr, server->h_addr_list[0], sizeof in.sin_addr);
                  for (const int port : {1, 2}) {
                    in.sin_port = htons(port);
                    const int near = socket(AF_INET, SOCK_STREAM, 0);
                    const int result = connect(near, reinterpret_cast<sockaddr*>(&in), sizeof in);
                    errors.push_back(result == 0 ? 0 : errno);
                  }
                }));
  sim.Run();
  EXPECT_EQ(errors, (std::vector{ECONNREFUSED, 0}));
}

}  // namespace
}  // namespace detsim
