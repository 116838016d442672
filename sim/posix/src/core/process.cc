#include "core/process.h"
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <stdexcept>

#include "abi/streams.h"
#include "core/thread.h"

namespace detsim::internal::posix {
namespace {

Layer* active_layer = nullptr;
std::terminate_handler harness_terminate_handler = nullptr;

// The simulator's own handler would not see an exception that belongs to a simulated thread.
[[noreturn]] void OnThreadsTerminate() {
  if (current_thread != nullptr) {
    Engine& engine = current_thread->engine;
    const std::exception_ptr exception = std::current_exception();
    RunAsHarness([&] {
      try {
        if (exception != nullptr) std::rethrow_exception(exception);
        engine.scheduler.FailOnException();
      } catch (...) {
        engine.scheduler.FailOnException();
      }
      engine.scheduler.LeaveForGood();
    });
  }
  // That handler may pass the call back to this one.
  if (const auto handler = std::exchange(harness_terminate_handler, nullptr)) {
    if (active_layer->engine.scheduler.current() != nullptr) handler();
  }
  std::abort();
}

}  // namespace

Layer& Layer::Of(Engine& engine, Boundary::Handler on_call, bool separate_globals) {
  if (active_layer == nullptr) {
    engine.owned.push_back(
        std::allocate_shared<Layer>(LayerAllocator<Layer>(), engine, on_call, separate_globals));
  }
  if (&active_layer->engine != &engine) {
    throw std::logic_error("only one Sim at a time can use the POSIX layer");
  }
  return *active_layer;
}

Layer::Layer(Engine& its_engine, Boundary::Handler on_call, bool separate_globals)
    : engine(its_engine), boundary_(on_call, [](Thread& thread, ucontext_t& context) {
        thread.ReadCycleCounter(context);
      }) {
  active_layer = this;
  engine.leftovers = Leftovers::kMemory;
  if (separate_globals) globals.Separate();
  ForEachStream([&](std::FILE* file) { host_streams_.insert(file); });
  harness_terminate_handler = std::set_terminate(&OnThreadsTerminate);
  Scheduler::Hooks& hooks = engine.scheduler.hooks();
  hooks.as_harness = &RunAsHarness;
  hooks.on_timeout = [this](const TaskState& task) { OnTimeout(task); };
  hooks.describe_task = [this](const auto& task) { return DescribeWaitingThread(*this, task); };
  hooks.qualify_place = [this](const auto& task) { return QualifyPlaceOfWait(*this, task); };
  hooks.after_running = &StopTrappingCycleCounter;
  engine.crash_observers.emplace_front([this](std::string_view node) { OnCrash(node); });
}

Layer::~Layer() {
  for (const auto& [node, process] : live_) Dispose(*process);
  globals.Restore();
  Scheduler::Hooks& hooks = engine.scheduler.hooks();
  hooks.as_harness = Scheduler::Hooks().as_harness;
  hooks.on_timeout = nullptr;
  hooks.describe_task = hooks.qualify_place = nullptr;
  hooks.after_running = Scheduler::Hooks().after_running;
  ReleaseStreamList();
  std::set_terminate(harness_terminate_handler);
  active_layer = nullptr;
}

Process& Layer::ProcessOf(Machine& node, void (*set_up)(Process&)) {
  Process*& process = live_[node.name];
  if (process != nullptr) return *process;
  process = &processes_.emplace_back(Process{*this, node, last_id + 1});
  set_up(*process);
  return *process;
}

void Layer::OnCrash(std::string_view node) {
  const auto found = live_.find(node);
  if (found == live_.end()) return;
  Process& process = *found->second;
  live_.erase(found);
  Dispose(process);
  // A lock that nodes share, such as one of the executable's, is free once its holder has crashed.
  for (const auto& [pointer, thread] : threads) {
    if (&thread->process == &process) crashed_threads.insert(thread->task_id);
  }
  engine.scheduler.tasks().ForEach([&](TaskState& task) {
    if (task.phase == TaskState::Phase::kWaiting && task.wait->word != nullptr &&
        task.wait->holder != nullptr && crashed_threads.contains(*task.wait->holder)) {
      engine.scheduler.Wake(task);
    }
  });
}

void Layer::OnTimeout(const TaskState& task) {
  if (task.wait->label == Thread::kNap) return;
  for (const auto& [node, process] : live_) process->stuck_watch.OnWakeup(*process, task);
}

void Layer::Dispose(Process& process) {
  ForEachStream([&](std::FILE* file) {
    if (!host_streams_.contains(file) && process.descriptors.contains(fileno(file))) {
      AbandonStream(file);
    }
    const auto holder = threads.find(HolderOfStream(file));
    if (holder != threads.end() && &holder->second->process == &process) ReleaseStream(file);
  });
  process.descriptors.clear();
  process.states.clear();
  process.signals = {};
}

int Layer::FreeDescriptor(int least) const {
  // A server that opens thousands would otherwise look at all of them each time.
  std::ptrdiff_t taken = 0;
  int highest = STDERR_FILENO;
  for (const auto& [node, process] : live_) {
    const auto& open = process->descriptors;
    taken += std::ssize(open) - std::distance(open.begin(), open.upper_bound(STDERR_FILENO));
    if (!open.empty()) highest = std::max(highest, open.rbegin()->first);
  }
  if (taken == highest - STDERR_FILENO) return std::max(least, highest + 1);
  const auto is_taken = [&](const auto& entry) {
    return entry.second->descriptors.contains(least);
  };
  while (std::ranges::any_of(live_, is_taken)) ++least;
  return least;
}

const Site& Layer::SiteOf(const Label& call, const void* pc) {
  const auto known = sites_.find({pc, call.hash()});
  if (known != sites_.end()) return known->second.site;
  const Label label = Label::Intern(Concat(call.text(), " at ", PlaceOfCall(pc)));
  const char* const place = label.text().data() + call.text().size() + sizeof " at " - 1;
  NamedSite& added =
      sites_.emplace(std::pair(pc, call.hash()), NamedSite{{place}, {label}}).first->second;
  added.site.where = added.location.get();
  return added.site;
}

}  // namespace detsim::internal::posix
