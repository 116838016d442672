// GoogleTest tests that search many seeds. Link detsim::gtest.
//
//   DETSIM_TEST(Counter, RetriesDoNotDoubleCount) {
//     sim.AddNode("server", [](detsim::Env& env) { ServeCounter(env); });
//     sim.AddClient("client", [](detsim::Env& env) { ... EXPECT_EQ(count, 1); });
//     sim.Allow(detsim::MessageLoss() | detsim::Crashes("server"));
//   }
//
// The body describes one run to `sim`, a detsim::Sim&. It is called once for each seed, in a worker
// process, and the run starts when it has returned: tasks must not refer to its local variables
// unless it calls sim.Run() itself. The first failure is shrunk, and reported once.
//
// docs/guide/googletest.md lists the environment variables that choose seeds and replay files.

#ifndef DETSIM_GTEST_H_
#define DETSIM_GTEST_H_

#include <gtest/gtest.h>

#include <memory>

#include "detsim/internal/gtest_registration.h"
#include "detsim/sim.h"
#include "detsim/workload.h"

#define DETSIM_TEST(suite, name) \
  DETSIM_INTERNAL_TEST(suite, name, ::testing::Test, , ::detsim::WorkloadSource())

// Each run has a fixture of its own. It is set up before the body and torn down after the run, and
// it outlives the tasks and all that Sim::Make made.
#define DETSIM_TEST_F(fixture, name) \
  DETSIM_INTERNAL_TEST(fixture, name, fixture, , ::detsim::WorkloadSource())

// The last argument is a WorkloadSource, and the body also has `workload`, a const Workload& that
// outlives the run. A failure's operations are shrunk along with its faults.
#define DETSIM_PROPERTY(suite, name, ...) \
  DETSIM_INTERNAL_TEST(suite, name, ::testing::Test, workload, __VA_ARGS__)

#define DETSIM_PROPERTY_F(fixture, name, ...) \
  DETSIM_INTERNAL_TEST(fixture, name, fixture, workload, __VA_ARGS__)

namespace detsim::internal {

struct TestDefinition {
  const char* suite;
  const char* name;
  const char* file;
  int line;
  WorkloadSource (*workload)();
  std::unique_ptr<testing::Test> (*make_fixture)();
  void (*body)(testing::Test& fixture, Sim& sim, const Workload& workload);
};

void NoteTestName(const TestDefinition& definition);
testing::Test* NewSimTest(const TestDefinition& definition);

template <class Fixture, class Test>
testing::TestInfo* RegisterSimTest(const char* suite, const char* name, const char* file, int line,
                                   WorkloadSource (*source)()) {
  const TestDefinition definition = {
      suite,
      name,
      file,
      line,
      source,
      [] { return std::unique_ptr<testing::Test>(new Test); },
      [](testing::Test& fixture, Sim& sim, const Workload& workload) {
        static_cast<Test&>(fixture).DetsimBody(sim, workload);
      }};
  NoteTestName(definition);
  return RegisterInSuiteOf<Fixture>(suite, name, file, line,
                                    [definition] { return NewSimTest(definition); });
}

}  // namespace detsim::internal

// NOLINTBEGIN(bugprone-macro-parentheses): names and base classes cannot be parenthesized.
#define DETSIM_INTERNAL_TEST(suite, name, fixture, workload_name, ...)            \
  class suite##_##name##_Test : public fixture {                                  \
   public:                                                                        \
    void DetsimBody(::detsim::Sim& sim, const ::detsim::Workload& workload_name); \
                                                                                  \
   private:                                                                       \
    void TestBody() override {}                                                   \
    [[maybe_unused]] static ::testing::TestInfo* const detsim_info_;              \
  };                                                                              \
  ::testing::TestInfo* const suite##_##name##_Test::detsim_info_ =                \
      ::detsim::internal::RegisterSimTest<fixture, suite##_##name##_Test>(        \
          #suite, #name, __FILE__, __LINE__,                                      \
          []() -> ::detsim::WorkloadSource { return __VA_ARGS__; });              \
  void suite##_##name##_Test::DetsimBody([[maybe_unused]] ::detsim::Sim& sim,     \
                                         [[maybe_unused]] const ::detsim::Workload& workload_name)
// NOLINTEND(bugprone-macro-parentheses)

#endif  // DETSIM_GTEST_H_
