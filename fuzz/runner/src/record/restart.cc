#include "detsim/internal/record/restart.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "detsim/internal/formats/build_id.h"
#include "detsim/internal/process/diagnose_exit.h"
#include "detsim/internal/process/interrupt.h"
#include "detsim/internal/record/divergence.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

// It names an open file that holds the request, is emptied on receipt, and then gets the reply.
constexpr char kRestartVariable[] = "DETSIM_RESTART_FILE";

// After the receipt, each run has its own watchdog.
constexpr Duration kLongestStart = std::chrono::minutes(1);

int RestartFile() {
  const char* text = std::getenv(kRestartVariable);
  int file = -1;
  return text != nullptr && absl::SimpleAtoi(text, &file) ? file : -1;
}

bool ReadFromStart(int file, google::protobuf::MessageLite& message) {
  return lseek(file, 0, SEEK_SET) == 0 && message.ParseFromFileDescriptor(file);
}

bool IsEmpty(int file) {
  struct stat status = {};
  return fstat(file, &status) == 0 && status.st_size == 0;
}

[[noreturn]] void Restart(int file, absl::FunctionRef<void()> reexecute) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nothing, stream);
  setenv(kRestartVariable, Concat(file).c_str(), 1);
  reexecute();
  _exit(EXIT_FAILURE);
}

void AwaitRestarted(pid_t process, int file) {
  const auto began = std::chrono::steady_clock::now();
  bool received = false;
  while (waitpid(process, nullptr, WNOHANG) == 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    received = received || IsEmpty(file);
    if (Interrupted() || (!received && std::chrono::steady_clock::now() - began > kLongestStart)) {
      kill(process, SIGKILL);
    }
  }
}

proto::RestartReply RepeatRuns(const proto::RestartRequest& request,
                               const internal::Subject& subject) {
  const auto strategy =
      internal::OpenStrategy(request.settings().strategy(), subject, request.corpus());
  const RecordOptions options = {.limits = {Duration(request.hang_ns()), request.memory_mib()}};
  proto::RestartReply reply;
  for (const proto::RunOutcome& expected : request.runs()) {
    const RunSpec spec = SpecOfRun(subject, *strategy, expected);
    const absl::StatusOr<Recording> again = Record(spec, options);
    if (!again.ok()) return reply;
    if (SameRun(expected, again->outcome) || DependsOnMachine(again->outcome.failure())) continue;
    *reply.mutable_expected() = expected;
    *reply.mutable_outcome() = again->outcome;
    if (const std::optional<TracedRun> traced = TraceRun(spec, options)) {
      reply.mutable_events()->Add(traced->events.begin(), traced->events.end());
    }
    break;
  }
  reply.set_answered(true);
  return reply;
}

}  // namespace

absl::Status Reexecute(const std::string& path, std::vector<std::string> command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  std::fflush(nullptr);
  execv(path.c_str(), arguments.data());
  return absl::InvalidArgumentError(Concat("cannot run ", path, ": ", std::strerror(errno)));
}

absl::StatusOr<proto::RestartReply> AskRestartedProgram(const proto::RestartRequest& request,
                                                        absl::FunctionRef<void()> reexecute) {
  const int file = memfd_create("detsim-restart", 0);
  const absl::Cleanup closer = [file] { close(file); };
  std::fflush(nullptr);
  const pid_t process = request.SerializeToFileDescriptor(file) ? fork() : -1;
  if (process == 0) Restart(file, reexecute);
  if (process > 0) AwaitRestarted(process, file);
  if (Interrupted()) return absl::CancelledError("interrupted");
  proto::RestartReply reply;
  if (ReadFromStart(file, reply) && reply.answered()) return reply;
  return absl::UnavailableError(
      "the program could not be started a second time, so runs were repeated only in forks of it");
}

std::optional<proto::RestartRequest> ReadRestartRequest() {
  const int file = RestartFile();
  if (file < 0) return std::nullopt;
  proto::RestartRequest request;
  if (!ReadFromStart(file, request) || request.build() != BuildId()) _exit(EXIT_FAILURE);
  return request;
}

void AnswerRestartRequest(const proto::RestartRequest& request, internal::Subject code) {
  const int file = RestartFile();
  unsetenv(kRestartVariable);
  if (ftruncate(file, 0) != 0 || lseek(file, 0, SEEK_SET) != 0) _exit(EXIT_FAILURE);
  const proto::SweepSettings& settings = request.settings();
  code.variant = settings.variant();
  code.parameters = Parameters({settings.parameters().begin(), settings.parameters().end()});
  _exit(RepeatRuns(request, code).SerializeToFileDescriptor(file) ? EXIT_SUCCESS : EXIT_FAILURE);
}

}  // namespace detsim::runner
