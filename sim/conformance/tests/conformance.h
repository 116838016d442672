// Tests here may assume that a wait takes at least as long as it should, never at most.

#ifndef DETSIM_CONFORMANCE_H_
#define DETSIM_CONFORMANCE_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <filesystem>
#include <functional>

#include "detsim/env.h"

namespace detsim {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using ::testing::ElementsAre;
using Code = absl::StatusCode;

// On either back end, `body` gets a fresh Env with an empty disk.
void RunSimulated(const std::function<void(Env&)>& body);
void RunReal(const std::function<void(Env&)>& body);

// Defines the tests SimulatedSuite.Name and RealSuite.Name, whose body sees `env`.
#define DETSIM_CONFORMS(suite, name)                          \
  void suite##name(Env& env);                                 \
  TEST(Simulated##suite, name) { RunSimulated(suite##name); } \
  TEST(Real##suite, name) { RunReal(suite##name); }           \
  void suite##name(Env& env)

// Long enough for another task to have blocked, as a rule. No test depends on that.
inline constexpr Duration kMoment = 10ms;

inline Code CodeOf(const absl::Status& status) { return status.code(); }
template <class T>
Code CodeOf(const absl::StatusOr<T>& result) {
  return result.status().code();
}

#define EXPECT_CODE(expression, code) EXPECT_EQ(CodeOf(expression), Code::code)
#define EXPECT_OK(expression) EXPECT_CODE(expression, kOk)

// What `call` gives in another task, if `interrupt` is done to that task a moment after its start.
Code Interrupted(Env& env, const std::function<Code()>& call,
                 const std::function<void(Task&)>& interrupt = &Task::Cancel);

// `size` bytes in which no stretch repeats.
std::string Noise(std::size_t size);

// Removed with all that it holds.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() { std::filesystem::remove_all(path_); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace detsim

#endif  // DETSIM_CONFORMANCE_H_
