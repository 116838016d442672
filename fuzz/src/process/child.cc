#include "process/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <utility>
#include <vector>

#include "detsim/internal/hash.h"
#include "detsim/reports/wording.h"
#include "detsim/text.h"
#include "process/autopsy.h"

namespace detsim::runner {
namespace {

constexpr std::size_t kOutputKept = std::size_t{32} * 1024;
constexpr std::size_t kReadSize = std::size_t{64} * 1024;
constexpr int kAwaitMillis = 100;

// The allocator reuses the block that was freed last, so freeing in a random order is enough.
void ScrambleHeap() {
  std::array<void* volatile, 512> blocks = {};
  std::uint64_t state = static_cast<std::uint64_t>(getpid()) << 32;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const std::size_t other = internal::ScaleBelow(internal::Scramble(++state), i + 1);
    blocks[i] = blocks[other];
    blocks[other] = std::malloc(8 + 16 * (i % 32));
  }
  for (void* block : blocks) std::free(block);
}

void RedirectStreams(int output, bool keep_stdout) {
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  dup2(nothing, STDIN_FILENO);
  dup2(keep_stdout ? output : nothing, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  // What a run printed just before it died matters most.
  if (keep_stdout) std::setvbuf(stdout, nullptr, _IONBF, 0);
}

[[noreturn]] void RunChildBody(Uplink uplink, absl::FunctionRef<void(Uplink&)> body) {
  try {
    body(uplink);
  } catch (const ChildError& error) {
    uplink.Send(Frame::kError, std::string(error.status.message()));
  } catch (const std::exception& error) {
    uplink.Send(Frame::kError, Concat("the scenario is at fault: ", error.what()));
  } catch (...) {
    uplink.Send(Frame::kError, "the scenario threw something that is not a std::exception");
  }
  _exit(EXIT_SUCCESS);
}

absl::Status CannotStart(const char* call) {
  return absl::ResourceExhaustedError(
      Concat("cannot start a worker process: ", call, ": ", std::strerror(errno)));
}

// Not on the stack, where each of its pages would be probed, and so copied, after every fork.
std::array<char, kReadSize>& ReadBuffer() {
  static std::array<char, kReadSize> buffer;
  return buffer;
}

void CloseIfOpen(int& descriptor) {
  if (descriptor >= 0) close(std::exchange(descriptor, -1));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Child>> Child::Start(const ChildOptions& options,
                                                    absl::FunctionRef<void(Uplink&)> body) {
  PrepareForLastWords();
  std::unique_ptr<Child> child(new Child(options.limits));
  std::array<int, 2> sockets = {};
  std::array<int, 2> pipe_ends = {};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0) {
    return CannotStart("socketpair");
  }
  child->socket_ = sockets[0];
  if (pipe2(pipe_ends.data(), O_CLOEXEC) != 0) {
    close(sockets[1]);
    return CannotStart("pipe");
  }
  child->output_pipe_ = pipe_ends[0];
  fcntl(pipe_ends[0], F_SETFL, O_NONBLOCK);

  std::fflush(nullptr);  // Or the child would print the parent's buffers again.
  const pid_t parent = getpid();
  child->pid_ = fork();
  if (child->pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(EXIT_FAILURE);
    RedirectStreams(pipe_ends[1], options.keep_stdout);
    LeaveLastWordsIn(child->memory_->last_words, options.limits);
    if (options.scramble_heap) ScrambleHeap();
    RunChildBody(Uplink(sockets[1], child->memory_->outbox), body);
  }
  absl::Status status = child->pid_ < 0 ? CannotStart("fork") : absl::OkStatus();
  close(sockets[1]);
  close(pipe_ends[1]);
  if (!status.ok()) return status;
  return child;
}

Child::~Child() {
  if (pid_ > 0 && !ended()) Reap();
  CloseIfOpen(socket_);
  CloseIfOpen(output_pipe_);
}

void Child::Await(std::span<Child* const> children) {
  std::vector<pollfd> watched;
  for (const Child* child : children) {
    watched.push_back({.fd = child->socket_, .events = POLLIN});
    watched.push_back({.fd = child->output_pipe_, .events = POLLIN});
  }
  const bool quiet = poll(watched.data(), watched.size(), kAwaitMillis) == 0;
  for (std::size_t i = 0; i < children.size(); ++i) {
    children[i]->socket_ready_ = watched[2 * i].revents != 0;
    children[i]->output_ready_ = watched[2 * i + 1].revents != 0;
    children[i]->quiet_ = quiet;
  }
}

void Child::Tell(std::span<const std::uint64_t> numbers) const {
  // This fails only if the child is dead, which the next Read finds out.
  send(socket_, numbers.data(), numbers.size_bytes(), MSG_NOSIGNAL);
}

void Child::Read(absl::FunctionRef<void(Frame, std::string_view)> on_frame) {
  if (ended()) return;
  if (std::exchange(output_ready_, false)) ReadOutput();
  bool over = std::exchange(socket_ready_, false) && !ReadSocket();
  // A process that the run forked may hold the socket open after the child has died.
  if (siginfo_t info = {}; std::exchange(quiet_, false)) {
    over = waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
  }
  if (over) {
    Reap();
    while (ReadSocket()) {
    }
    ReadOutput();
    const Outbox& outbox = memory_->outbox;
    if (outbox.written - received_ <= outbox.ring.size()) {
      while (received_ < outbox.written) unparsed_ += outbox.ring[received_++ % outbox.ring.size()];
    }
  }

  std::string_view rest = unparsed_;
  for (std::uint32_t size = 0; rest.size() >= kFrameHeaderSize;) {
    std::memcpy(&size, rest.data(), sizeof size);
    if (rest.size() - kFrameHeaderSize < size) break;
    on_frame(static_cast<Frame>(rest[sizeof size]), rest.substr(kFrameHeaderSize, size));
    rest.remove_prefix(kFrameHeaderSize + size);
  }
  unparsed_.erase(0, unparsed_.size() - rest.size());
}

// One read takes all that a pipe can hold.
void Child::ReadOutput() {
  auto& buffer = ReadBuffer();
  const ssize_t got = read(output_pipe_, buffer.data(), buffer.size());
  if (got == 0) CloseIfOpen(output_pipe_);
  if (got <= 0) return;
  output_.append(buffer.data(), static_cast<std::size_t>(got));
  if (output_.size() > 2 * kOutputKept) output_.erase(0, output_.size() - kOutputKept);
}

// False if there was nothing to read.
bool Child::ReadSocket() {
  auto& buffer = ReadBuffer();
  const ssize_t got = recv(socket_, buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (got <= 0) return false;
  unparsed_.append(buffer.data(), static_cast<std::size_t>(got));
  received_ += static_cast<std::uint64_t>(got);
  return true;
}

// The signal does not change the status of a process that has begun to exit.
void Child::Reap() {
  kill(pid_, SIGKILL);
  int status = 0;
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  status_ = status;
}

Ending Child::Death() const { return Autopsy(memory_->last_words, *status_, output_, limits_); }

std::string Child::output() const {
  const std::size_t start = output_.size() > kOutputKept ? output_.size() - kOutputKept : 0;
  return reports::ValidUtf8(std::string_view(output_).substr(start));
}

absl::Status ErrorInFrame(std::string_view payload) {
  return absl::FailedPreconditionError(reports::ValidUtf8(payload));
}

}  // namespace detsim::runner
