// Each variant does one thing that a process should not, in the task "worker-7" of "server".

#include <glob.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <map>
#include <stdexcept>
#include <string>

#include "detsim/scenario.h"
#include "detsim/text.h"

namespace detsim {

// These have names in the symbol table, for backtraces.

[[gnu::noinline]] void WriteToProtectedPage() {
  void* page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  *static_cast<volatile char*>(page) = 1;
}

[[gnu::noinline]] int RecurseDeeply(int depth) {
  std::array<volatile char, 100> frame = {};
  return depth == INT32_MAX ? 0 : RecurseDeeply(depth + 1) + frame[depth % 100];
}

[[gnu::noinline]] void SpinForever() {
  for (volatile bool spinning = true; spinning;) {
  }
}

[[gnu::noinline]] void BlockForever() {
  while (pause() != 0) {
  }
}

namespace {

// Kept where the compiler and the leak checker can both see it.
void TouchAndKeep(std::size_t bytes) {
  static void* volatile kept = nullptr;
  void* block = std::memset(std::malloc(bytes), 1, bytes);
  *static_cast<void**>(block) = kept;
  kept = block;
}

using Mishap = void (*)(Sim&, Env&);

const std::map<std::string, Mishap, std::less<>>& Mishaps() {
  static const std::map<std::string, Mishap, std::less<>> mishaps = {
      {"segfault", [](Sim&, Env&) { WriteToProtectedPage(); }},
      {"abort",
       [](Sim&, Env&) {
         std::printf("about to abort");
         std::abort();
       }},
      {"overflow", [](Sim&, Env&) { RecurseDeeply(0); }},
      {"loop", [](Sim&, Env&) { SpinForever(); }},
      {"blocked", [](Sim&, Env&) { BlockForever(); }},
      {"logs-for-ever",
       [](Sim&, Env& env) {
         // The pause keeps the trace short.
         for (volatile bool logging = true; logging; usleep(1000))
           env.Log(Severity::kDebug, "waiting");
       }},
      {"stops-itself", [](Sim&, Env&) { std::raise(SIGSTOP); }},
      {"child-returns", [](Sim&, Env&) { fork(); }},
      {"hog",
       [](Sim&, Env&) {
         for (int mib = 0; mib < 2048; ++mib) TouchAndKeep(std::size_t{1} << 20);
         SpinForever();
       }},
      {"killed", [](Sim&, Env&) { std::raise(SIGKILL); }},
      {"terminated", [](Sim&, Env&) { std::raise(SIGTERM); }},
      {"exit", [](Sim&, Env&) { std::exit(0); }},
      {"throws", [](Sim&, Env&) { throw std::runtime_error("out of ideas"); }},
      {"busy",
       [](Sim& sim, Env& env) {
         sim.SetStepLimit(1000);
         while (env.Interruption().ok()) env.Yield();
       }},
      {"use-after-free",
       [](Sim&, Env&) {
         char* volatile freed = static_cast<char*>(std::malloc(8));
         std::free(freed);
         *static_cast<volatile char*>(freed) = 1;
       }},
      {"signed-overflow",
       [](Sim&, Env&) {
         volatile int largest = INT32_MAX;
         largest = largest + 1;
       }},
      {"talkative",
       [](Sim& sim, Env& env) {
         std::cout << "}]\" to stdout\n" << std::flush;
         std::cerr << "to stderr\n";
         env.Log(Severity::kInfo, "\x1b[2J\xff");
         sim.Fail("odd-text", "</failure> \"quoted\" & \x1b[31m \xff \\ caf\xc3\xa9");
       }},
      {"late",
       [](Sim& sim, Env& env) {
         for (int step = 0; step < 1'000'000; ++step) env.Yield();
         sim.Fail("late", "after a million steps");
       }},
  };
  return mishaps;
}

// Lets a test stop a sweep at a known point: once a file matches, the next run never ends.
void HoldIfAsked() {
  const char* pattern = std::getenv("HOLD_ONCE_WRITTEN");
  glob_t matches = {};
  if (pattern != nullptr && glob(pattern, 0, nullptr, &matches) == 0) BlockForever();
}

void BuildMishap(Sim& sim, const RunInput& input) {
  HoldIfAsked();
  if (input.variant == "misbuilt") sim.AddNode("server", [](Env&) {});
  if (const std::int64_t kib = input.parameters.Get("leak-kib"); kib != 0) TouchAndKeep(kib * 1024);
  sim.AddClient("server", [&](Env& env) {
    Task worker = env.Spawn("worker-7", [&] {
      const auto mishap = Mishaps().find(input.variant);
      if (env.Buggify("misbehave") && mishap != Mishaps().end()) mishap->second(sim, env);
    });
    worker.Join().IgnoreError();
  });
}

std::vector<Variant> MishapVariants() {
  std::vector<Variant> variants = {{"fixed", "reference"}, {"misbuilt", "constructed"}};
  for (const auto& [name, mishap] : Mishaps()) variants.push_back({name, "constructed"});
  return variants;
}

const RegisterScenario kMishap({.name = "mishap",
                                .variants = MishapVariants(),
                                .parameters = {{"leak-kib", "what each run leaves behind"}},
                                .build = BuildMishap});

}  // namespace
}  // namespace detsim
