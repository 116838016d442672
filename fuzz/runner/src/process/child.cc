#include "detsim/internal/process/child.h"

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
#include "detsim/internal/process/code_coverage.h"
#include "detsim/internal/process/diagnose_exit.h"
#include "detsim/internal/process/forks.h"
#include "detsim/internal/utf8.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

constexpr std::size_t kOutputKept = std::size_t{32} * 1024;
constexpr std::size_t kReadSize = std::size_t{64} * 1024;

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

// Leaves behind what the parent's own start-up has set.
void DetachFromParent(pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(EXIT_FAILURE);
  setpgid(0, 0);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

[[noreturn]] void RunChildBody(ParentChannel channel,
                               absl::FunctionRef<void(ParentChannel&)> body) {
  std::optional<std::string> error;
  try {
    body(channel);
  } catch (const ChildError& thrown) {
    error = std::string(thrown.status.message());
  } catch (const std::exception& thrown) {
    const absl::Status limit = CheckForAllocationLimit(thrown.what());
    error = limit.ok() ? Concat("the scenario is at fault: ", thrown.what())
                       : std::string(limit.message());
  } catch (...) {
    error = "the scenario threw something that is not a std::exception";
  }
  ExitIfForkedCopy();
  if (error) channel.Send(Frame::kError, *error);
  ExitChild(EXIT_SUCCESS);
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
                                                    absl::FunctionRef<void(ParentChannel&)> body) {
  LoadUnwinder();
  InstallForkHandlers();
  MeasuresCodeCoverage();
  std::unique_ptr<Child> child(new Child(options.limits));
  Memory& memory = *child->memory_;
  memory.mailbox.Open();
  std::array<int, 2> sockets = {};
  std::array<int, 2> pipe_ends = {};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0) {
    return CannotStart("socketpair");
  }
  child->doorbell_ = sockets[0];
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
    DetachFromParent(parent);
    RedirectStreams(pipe_ends[1], options.keep_stdout);
    RecordCrashesIn(memory.crash);
    WatchForks(memory.copy_returned);
    StartWatchdog(memory.heartbeat, options.limits);
    if (options.scramble_heap) ScrambleHeap();
    RunChildBody({memory.mailbox, sockets[1], memory.heartbeat.waiting_for_parent}, body);
  }
  absl::Status status = child->pid_ < 0 ? CannotStart("fork") : absl::OkStatus();
  close(sockets[1]);
  close(pipe_ends[1]);
  if (!status.ok()) return status;
  return child;
}

void Child::LetFinish() {
  constexpr Duration kLongestWait = std::chrono::seconds(30);
  memory_->mailbox.Dismiss();
  const auto began = std::chrono::steady_clock::now();
  while (!ended() && std::chrono::steady_clock::now() - began < kLongestWait) {
    Await(std::array{this});
    Read([](Frame, std::string_view) {});
  }
}

Child::~Child() {
  if (pid_ > 0 && MeasuresCodeCoverage()) LetFinish();
  if (pid_ > 0 && !ended()) Reap();
  CloseIfOpen(doorbell_);
  CloseIfOpen(output_pipe_);
}

void Child::Await(std::span<Child* const> children) {
  std::vector<pollfd> watched;
  Duration timeout = HeartbeatMonitor::kPeriod;
  for (const Child* child : children) {
    watched.push_back({.fd = child->doorbell_, .events = POLLIN});
    watched.push_back({.fd = child->output_pipe_, .events = POLLIN});
    // It is about to end, or its run has closed the socket.
    if (child->doorbell_ < 0) timeout = std::chrono::milliseconds(1);
  }
  poll(watched.data(), watched.size(), static_cast<int>(timeout / std::chrono::milliseconds(1)));
  for (std::size_t i = 0; i < children.size(); ++i) {
    children[i]->doorbell_ready_ = watched[2 * i].revents != 0;
    children[i]->output_ready_ = watched[2 * i + 1].revents != 0;
  }
}

void Child::Read(absl::FunctionRef<void(Frame, std::string_view)> on_frame) {
  if (ended()) return;
  if (std::exchange(output_ready_, false)) ReadOutput();
  if (std::exchange(doorbell_ready_, false)) ReadDoorbell();
  if (IsOver()) {
    Reap();
    ReadOutput();
  }
  memory_->mailbox.TakeInto(unparsed_);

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

void Child::ReadDoorbell() {
  auto& buffer = ReadBuffer();
  if (recv(doorbell_, buffer.data(), buffer.size(), MSG_DONTWAIT) == 0) CloseIfOpen(doorbell_);
}

// The socket alone does not tell: a run can close it, or fork a process that holds it open.
bool Child::IsOver() {
  const auto now = std::chrono::steady_clock::now();
  const bool due = now - monitored_ >= HeartbeatMonitor::kPeriod;
  if (!due && doorbell_ >= 0) return false;
  siginfo_t info = {};
  const int at_once = memory_->crash.exiting && doorbell_ < 0 ? 0 : WNOHANG;
  if (waitid(P_PID, pid_, &info, WEXITED | WNOWAIT | at_once) == 0 ? info.si_pid != 0
                                                                   : errno == ECHILD) {
    return true;
  }
  if (!due) return false;
  monitored_ = now;
  if (monitor_.Check(pid_, memory_->heartbeat, limits_)) return false;
  if (memory_->crash.cause == CrashRecord::Cause::kNone) {
    memory_->crash.cause = memory_->heartbeat.stopped_too_long ? CrashRecord::Cause::kStopped
                                                               : CrashRecord::Cause::kUnresponsive;
  }
  return true;
}

// The signals do not change the status of a process that has exited.
void Child::Reap() {
  kill(pid_, SIGKILL);
  kill(-pid_, SIGKILL);
  int status = 0;
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  status_ = status;
}

absl::StatusOr<RunResult> Child::Death() const {
  if (memory_->crash.allocation_failed) DETSIM_RETURN_IF_ERROR(BlameAllocationLimit());
  return DiagnoseExit(memory_->crash, *status_, output(), limits_);
}

std::string Child::output() const {
  const std::size_t start = output_.size() > kOutputKept ? output_.size() - kOutputKept : 0;
  return internal::AsUtf8(std::string_view(output_).substr(start));
}

void ThrowIfLimitIsToBlame(const Verdict& verdict) {
  if (!verdict.failure) return;
  absl::Status limit = CheckForAllocationLimit(verdict.failure->message);
  if (!limit.ok()) throw ChildError{std::move(limit)};
}

absl::Status ErrorInFrame(std::string_view payload) {
  return absl::FailedPreconditionError(internal::AsUtf8(payload));
}

}  // namespace detsim::runner
