#include "detsim/posix.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <utility>

#include "calls/descriptors.h"
#include "calls/exit.h"
#include "calls/memory.h"
#include "calls/system_calls.h"
#include "core/thread.h"
#include "detsim/internal/posix_program.h"
#include "settings.h"

namespace detsim::internal::posix {
namespace {

void SetUpProcess(Process& process) {
  OpenStandardStreams(process);
  PrepareMemoryCalls(process);
}

Process& ProcessOf(Env& env, bool separate_globals) {
  Machine* const simulated = Machine::Of(env);
  if (simulated == nullptr) throw std::logic_error("posix::Process needs a simulated node");
  SystemCalls();
  const auto on_call = [](const SystemCall& call) { return SystemCalls().Run(call); };
  return Layer::Of(simulated->engine, on_call, separate_globals)
      .ProcessOf(*simulated, SetUpProcess);
}

void RunFirstThread(Process& process, const detsim::posix::Options& options,
                    absl::FunctionRef<void()> body) {
  process.options = Overridden(options, process.layer.engine.layer_values);
  if (process.options.check_heap) process.layer.heap.HoldFreedBlocks();
  Thread* const thread = Thread::Create(process, process.layer.engine.scheduler.stack_bytes());
  if (thread == nullptr) throw std::length_error("the run has too many threads");
  process.stuck_watch.Watch(process.layer.engine.scheduler.current()->id);
  if (process.options.check_races && process.races == nullptr) {
    process.races = std::make_unique<RaceDetector>();
    process.call_order = std::make_unique<CallOrder>(*process.races);
  }
  if (process.races != nullptr) process.races->Start(nullptr, *thread);
  if (thread->id == process.id) process.layer.heap.BeginProcess(*thread);
  thread->Run(body);
}

}  // namespace

NodeMain WholeProgram(std::function<void()> start, bool checks_heap) {
  Boundary::RequireSupport();
  return [start = std::move(start), checks_heap](Env& env) {
    Process& process = ProcessOf(env, /*separate_globals=*/false);
    process.is_whole_program = true;
    std::array<char, PATH_MAX> directory = {};
    if (getcwd(directory.data(), directory.size()) != nullptr) process.directory = directory.data();
    // As on a terminal, whatever the runner does with the output.
    static std::array<char, BUFSIZ> output;
    std::setvbuf(stdout, output.data(), _IOLBF, output.size());
    FenceExitHandlers();
    RunFirstThread(process, {.check_heap = checks_heap}, start);
  };
}

}  // namespace detsim::internal::posix

namespace detsim::posix {

NodeMain Process(std::function<void()> main) { return Process(std::move(main), {}); }

NodeMain Process(std::function<void()> main, const Options& options) {
  if (options.stuck_after < 0) throw std::logic_error("posix::Options::stuck_after is negative");
  if (!main) throw std::logic_error("posix::Process was given no main function");
  // Before the run, where it would count as the node's failure.
  internal::posix::Boundary::RequireSupport();
  return [main = std::move(main), options](Env& env) {
    internal::posix::RunFirstThread(internal::posix::ProcessOf(env, /*separate_globals=*/true),
                                    options, main);
  };
}

void Outside(absl::FunctionRef<void()> work) {
  if (internal::posix::current_thread == nullptr) return work();
  DETSIM_ENTER(Outside, (internal::posix::StopTrappingCycleCounter(), work()));
}

}  // namespace detsim::posix
