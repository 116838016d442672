// The library that `detsim exec` preloads. It takes over where the program would enter the C
// library, before the executable's constructors, and runs the command line. Each run then enters
// the C library for real, as the only node of a simulation.

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "detsim/internal/cli/command_line.h"
#include "detsim/internal/cli/launch.h"
#include "detsim/internal/posix_program.h"

namespace detsim::runner {
namespace {

using Main = int (*)(int, char**, char**);
using StartMain = int (*)(Main, int, char**, void*, void*, void*, void*);

constexpr std::size_t kProgramStackBytes = std::size_t{8} << 20;

Main programs_main = nullptr;

int MainInRun(int argc, char** argv, char** environment) {
  internal::posix::RunMainAndExit([&] { return programs_main(argc, argv, environment); });
}

std::string ScenarioNameOf(const std::string& program) {
  constexpr std::size_t kLongestName = 100;
  std::string name = program.substr(program.rfind('/') + 1, kLongestName);
  std::ranges::replace_if(
      name, [](char c) { return !absl::ascii_isalnum(c) && c != '-' && c != '.'; }, '_');
  return name;
}

Scenario ScenarioOfProgram(const std::string& program, std::function<void()> start) {
  return {.name = ScenarioNameOf(program),
          .variants = {Variant{}},
          .parameters = {{"stall_ms", "The longest that a thread is held up at a time", 10},
                         {"max_steps", "A longer run fails", 10'000'000, 1, INT64_MAX},
                         {"check_heap", "Whether a use of freed memory fails the run", 1, 0, 1}},
          .build = [start = std::move(start)](Sim& sim, const RunInput& input) {
            sim.SetStackSize(kProgramStackBytes);
            sim.SetStepLimit(input.parameters.Get("max_steps"));
            sim.SetLatency(std::chrono::microseconds(20), std::chrono::microseconds(200));
            const bool checks_heap = input.parameters.Get("check_heap") != 0;
            sim.AddClient("program", internal::posix::WholeProgram(start, checks_heap));
            const std::chrono::milliseconds stall(input.parameters.Get("stall_ms"));
            if (stall.count() > 0) sim.Allow(Stalls().UpTo(stall));
          }};
}

void DoNothing() {}

}  // namespace

// A preloaded library's constructors run last of all. But the loader calls the resolver of an
// indirect function as it relocates the library, which is before any.
extern "C" {
[[gnu::visibility("hidden")]] decltype(&DoNothing) detsim_begin_loading() {
  internal::posix::BeginLoading(/*is_whole_program=*/true);
  return DoNothing;
}
[[gnu::visibility("hidden"), gnu::ifunc("detsim_begin_loading")]] void detsim_indirect();
[[gnu::visibility("hidden"), gnu::used]] auto* detsim_indirect_use = &detsim_indirect;
}

extern "C" int __libc_start_main(Main main, int argc, char** argv, void* init, void* fini,
                                 void* loader_fini, void* stack_end) {
  const auto real = reinterpret_cast<StartMain>(dlsym(RTLD_NEXT, "__libc_start_main"));
  const std::vector<std::string> words = TakePassedCommandLine();
  if (words.empty()) return real(main, argc, argv, init, fini, loader_fini, stack_end);

  programs_main = main;
  std::error_code error;
  // Without `loader_fini`, which would run the destructors of the harness's libraries.
  const auto start = [=] { real(MainInRun, argc, argv, init, fini, nullptr, stack_end); };
  const Scenario scenario = ScenarioOfProgram(argv[0], start);
  internal::posix::PrepareToFork(kProgramStackBytes);
  const int status = RunCommandLine(
      words, internal::Subject{.scenario = &scenario,
                               .command = {argv, argv + argc},
                               .program = std::filesystem::read_symlink("/proc/self/exe", error)});
  std::fflush(nullptr);
  _exit(status);
}

}  // namespace detsim::runner
