#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>

#include <cstdio>
#include <ctime>
#include <map>
#include <random>

#include "detsim/real.h"
#include "detsim/status_macros.h"
#include "real_disk.h"
#include "real_select.h"
#include "real_sockets.h"
#include "real_streams.h"
#include "threads.h"

namespace detsim {
namespace internal {
namespace {

using Hosts = std::map<std::string, std::uint32_t, std::less<>>;

absl::StatusOr<std::uint32_t> ParseIp(const std::string& text) {
  in_addr address{};
  if (inet_pton(AF_INET, text.c_str(), &address) == 1) return ntohl(address.s_addr);
  return absl::InvalidArgumentError(Concat("'", text, "' is not an IPv4 address"));
}

absl::StatusOr<std::uint32_t> AskResolver(const std::string& host) {
  const addrinfo hints{.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &found); error != 0) {
    return absl::Status(
        error == EAI_AGAIN ? absl::StatusCode::kUnavailable : absl::StatusCode::kNotFound,
        Concat("cannot resolve '", host, "': ", gai_strerror(error)));
  }
  const std::uint32_t ip = ntohl(reinterpret_cast<sockaddr_in*>(found->ai_addr)->sin_addr.s_addr);
  freeaddrinfo(found);
  return ip;
}

// "2024-01-01T00:00:00.000Z".
std::string FormatWallTime(WallTime time) {
  const auto milliseconds = time.time_since_epoch() / std::chrono::milliseconds(1);
  const std::time_t seconds = milliseconds / 1000;
  std::tm parts{};
  char text[32];
  std::strftime(text, sizeof text, "%FT%T", gmtime_r(&seconds, &parts));
  return Concat(std::string_view(text), ".", absl::Dec(milliseconds % 1000, absl::kZeroPad3), "Z");
}

std::uint64_t FreshSeed() {
  std::random_device device;
  const std::uint64_t high = device();
  return high << 32 | device();
}

class RealEnv final : public Env {
 public:
  RealEnv(RealOptions options, std::uint32_t ip, Hosts hosts, int root)
      : options_(std::move(options)),
        hosts_(std::move(hosts)),
        sockets_(*this, ip),
        streams_(ip),
        disk_(root) {}
  ~RealEnv() override { threads_.StopAll(); }

  std::string_view node_name() const override { return options_.node_name; }
  void Yield(const Label&, Location) override { std::this_thread::yield(); }
  absl::Status Interruption() override { return StatusOfWait(Waiter::Current().Interruption()); }
  Instant Now() override { return SteadyNow(); }
  WallTime WallNow() override { return std::chrono::system_clock::now(); }

  absl::Status SleepUntil(Instant time, const Label&, Location) override {
    Waiter& waiter = Waiter::Current();
    IoResult result = waiter.Interruption();
    // A sleep that ends before its scope does succeeds, however late the thread wakes.
    while (result == 0 && SteadyNow() < std::min(time, waiter.scope().deadline)) {
      if (waiter.Wait(time, /*interruptible=*/true) == -ECANCELED) result = -ECANCELED;
    }
    return StatusOfWait(result == 0 && time > waiter.scope().deadline ? -EAGAIN : result);
  }

  std::uint64_t Random(const Label&) override { return Scramble(random_ += 0x9e3779b97f4a7c15); }
  std::uint32_t MakeChoice(const Label&, std::uint32_t, const DescribeChoice*, Location) override {
    return 0;
  }
  void Milestone(const Label&, Location) override {}

  Duration DrawJitter(const Label& label, Duration least, Duration most, Location) override {
    const auto spread = static_cast<std::uint64_t>((most - least).count());
    return least + Duration(RandomBelow(spread + 1, label));
  }

  absl::StatusOr<Address> Resolve(std::string_view host, std::uint16_t port) override {
    if (const auto known = hosts_.find(host); known != hosts_.end()) {
      return Address{known->second, port};
    }
    const std::string name(host);
    absl::StatusOr<std::uint32_t> ip = ParseIp(name);
    if (!ip.ok()) {
      ip = options_.use_system_resolver
               ? AskResolver(name)
               : absl::NotFoundError(Concat("'", host, "' is not among the hosts"));
    }
    if (!ip.ok()) return ip.status();
    return Address{*ip, port};
  }

  Disk disk() override { return Disk(disk_); }

  bool LogEnabled(Severity severity) const override { return severity >= options_.least_logged; }
  void Sometimes(const Label&, bool) override {}
  void SetGauge(const Label& name, std::int64_t value) override {
    if (options_.on_gauge) options_.on_gauge(name.text(), value);
  }

 private:
  TaskId StartTask(std::string_view name, TaskBody body, Location) override {
    return threads_.Start(name, std::move(body));
  }
  absl::Status JoinTask(TaskId task, bool interruptible, Location) override {
    return StatusOfWait(threads_.Join(task, interruptible));
  }
  void CancelTask(TaskId task) override { threads_.Cancel(task); }
  bool TaskFinished(TaskId task) override { return threads_.Finished(task); }
  TaskId CurrentTask() override { return Waiter::Current().id(); }
  InterruptScope& CurrentScope() override { return Waiter::Current().scope(); }

  void SchedulingPoint(const Label&, ObjectId, Location) override {}
  absl::Status WaitOnWord(const std::atomic<std::uint32_t>& word, std::uint32_t value,
                          const WordWait& wait) override {
    return StatusOfWait(threads_.WaitOnWord(word, value, wait.deadline, wait.interruptible));
  }
  void WakeWord(const std::atomic<std::uint32_t>& word, bool all) override {
    threads_.WakeWord(&word, all);
  }

  absl::StatusOr<std::vector<std::size_t>> AwaitAny(std::span<const Watched> watched,
                                                    Instant deadline, const Label& label,
                                                    Location) override {
    const auto find = [this](const Descriptor& descriptor) -> std::shared_ptr<SharedFd> {
      if (descriptor.backend() == &sockets_) return sockets_.Find(descriptor.id());
      return descriptor.backend() == &streams_ ? streams_.Find(descriptor.id()) : nullptr;
    };
    DETSIM_ASSIGN_OR_RETURN(std::vector<std::size_t> ready,
                            AwaitAnyOnThread(threads_, watched, deadline, find));
    std::swap(ready.front(), ready[RandomBelow(ready.size(), label)]);
    return ready;
  }
  void WakeWatchers(const ReadyFlag& flag) override { threads_.WakeWord(&flag, /*all=*/true); }

  absl::StatusOr<IoId> OpenSocket(std::uint16_t port, Address& bound) override {
    return sockets_.Open(port, bound);
  }
  SocketBackend& socket_backend() override { return sockets_; }
  StreamBackend& stream_backend() override { return streams_; }

  void WriteLog(Severity severity, std::string_view line, Location where) override {
    if (options_.on_log) return options_.on_log(severity, line, where);
    constexpr const char* kNames[] = {"debug", "info", "warning", "error"};
    const std::string text = Concat(FormatWallTime(WallNow()), " ", node_name(), " ",
                                    kNames[static_cast<int>(severity)], ": ", line, "\n");
    std::fwrite(text.data(), 1, text.size(), stderr);
  }

  const RealOptions options_;
  const Hosts hosts_;
  std::atomic<std::uint64_t> random_ = FreshSeed();
  Threads threads_;
  RealSockets sockets_;
  RealStreams streams_;
  RealDisk disk_;
};

}  // namespace
}  // namespace internal

absl::StatusOr<std::unique_ptr<Env>> MakeRealEnv(RealOptions options) {
  DETSIM_ASSIGN_OR_RETURN(const std::uint32_t ip, internal::ParseIp(options.bind_address));
  internal::Hosts hosts;
  hosts["localhost"] = hosts[options.node_name] = ip == INADDR_ANY ? INADDR_LOOPBACK : ip;
  for (const auto& [name, address] : options.hosts) {
    DETSIM_ASSIGN_OR_RETURN(hosts[name], internal::ParseIp(address));
  }
  const int root = open(options.directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (root < 0) {
    const int error = errno;
    return internal::IoError(-error, Concat("open the directory '", options.directory, "'"));
  }
  return std::make_unique<internal::RealEnv>(std::move(options), ip, std::move(hosts), root);
}

}  // namespace detsim
