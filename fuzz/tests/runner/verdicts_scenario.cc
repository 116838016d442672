// Runs that are hard on the harness, rather than wrong in themselves.

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "detsim/scenario.h"
#include "detsim/text.h"

namespace detsim {
namespace {

using Strain = void (*)(Sim&, Env&, std::int64_t n);

// Keeps the watchdog ticking while the pool of tasks grows.
void SpawnSleepers(Sim& /*sim*/, Env& env, std::int64_t n) {
  TaskGroup group(env);
  for (std::int64_t i = 0; i < n; ++i) {
    group.Spawn("sleeper", [&] { env.Sleep(std::chrono::seconds(1)).IgnoreError(); });
  }
  group.Join().IgnoreError();
}

void BlockSignalsAndSpin(Sim& /*sim*/, Env& /*env*/, std::int64_t /*n*/) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  for (volatile bool spinning = true; spinning;) usleep(1000);
}

// Only the `n`th run that any process makes in this folder.
void CrashOnce(Sim& /*sim*/, Env& /*env*/, std::int64_t n) {
  std::int64_t run = 1;
  while (close(open(Concat("run-", run).c_str(), O_CREAT | O_EXCL, 0600)) != 0) ++run;
  if (run != n) return;
  std::fputs("last words", stderr);
  std::raise(SIGSEGV);
}

const std::map<std::string, Strain, std::less<>>& Strains() {
  static const std::map<std::string, Strain, std::less<>> strains = {
      {"allocates",
       [](Sim& sim, Env&, std::int64_t n) { sim.Make<std::vector<char>>().reserve(n << 20); }},
      {"blocks-signals", BlockSignalsAndSpin},
      {"child-exits",
       [](Sim&, Env&, std::int64_t) {
         const pid_t child = fork();
         if (child == 0) _exit(0);
         waitpid(child, nullptr, 0);
       }},
      {"closes-descriptors",
       [](Sim&, Env&, std::int64_t) {
         for (int descriptor = 0; descriptor < 256; ++descriptor) close(descriptor);
       }},
      {"crashes-once", CrashOnce},
      {"fails-first-time",
       [](Sim& sim, Env&, std::int64_t) {
         static int runs = 0;
         if (++runs == 1) sim.Fail("first", "run of this process");
       }},
      {"many-bugs", [](Sim& sim, Env& env,
                       std::int64_t n) { sim.Fail(Concat("bug-", env.RandomBelow(n)), "x"); }},
      {"many-checks",
       [](Sim&, Env& env, std::int64_t n) {
         for (std::int64_t i = 0; i < n; ++i) env.Sometimes(Label::Intern(Concat("check-", i)));
       }},
      {"names-its-bug", [](Sim& sim, Env&, std::int64_t n) { sim.Fail(Concat("bug-", n), "x"); }},
      {"runner-commands",
       [](Sim& sim, Env&, std::int64_t) {
         sim.Fail("text", "one\n::error::two\nthree ##[error]");
       }},
      {"sleepers", SpawnSleepers},
  };
  return strains;
}

std::vector<Variant> StrainVariants() {
  std::vector<Variant> variants;
  for (const auto& [name, strain] : Strains()) variants.push_back({name});
  return variants;
}

const RegisterScenario kStrain(
    {.name = "strain",
     .variants = StrainVariants(),
     .parameters = {{"n", "how much", 1},
                    {.name = "mode", .default_value = 1, .choices = {"quorum", "all"}}},
     .build = [](Sim& sim, const RunInput& input) {
       sim.AddClient("client", [&](Env& env) {
         Strains().find(input.variant)->second(sim, env, input.parameters.Get("n"));
       });
     }});

// A replay does not generate its workload, so this bug shows only in a search.
bool has_generated = false;

const RegisterScenario kStatefulGenerator({.name = "stateful-generator",
                                           .variants = {{"fixed"},
                                                        {"leaky", "constructed", {"generated"}}},
                                           .workload = {.generate =
                                                            [](std::uint64_t, const Parameters&) {
                                                              has_generated = true;
                                                              return Workload();
                                                            }},
                                           .build = [](Sim& sim, const RunInput& input) {
                                             sim.AddClient("client", [&](Env&) {
                                               if (input.variant == "leaky" && has_generated)
                                                 sim.Fail("generated", "in this process");
                                             });
                                           }});

}  // namespace
}  // namespace detsim
