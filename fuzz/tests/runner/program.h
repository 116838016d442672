// Runs the command line as a user would: in a new process, in a folder of its own. The program is
// this test program, which is the command line for the scenarios here if it is named "detsim".

#ifndef DETSIM_TESTS_RUNNER_PROGRAM_H_
#define DETSIM_TESTS_RUNNER_PROGRAM_H_

#include <gmock/gmock.h>
#include <google/protobuf/struct.pb.h>
#include <gtest/gtest.h>
#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

namespace detsim::runner {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

// Asking for what is not there throws, which fails the test.
class Json {
 public:
  explicit Json(const std::string& text);

  Json operator[](const std::string& key) const;
  Json At(int index) const;
  int size() const { return value_.list_value().values_size(); }
  std::int64_t integer() const { return static_cast<std::int64_t>(value_.number_value()); }
  std::string text() const { return value_.string_value(); }
  bool is_true() const { return value_.bool_value(); }

 private:
  explicit Json(google::protobuf::Value value) : value_(std::move(value)) {}

  google::protobuf::Value value_;
};

struct Finished {
  Json json() const { return Json(out); }
  // The first of the JSON's failures.
  Json failure() const { return json()["failures"].At(0); }

  int status = 0;  // 128 and the signal, if it was killed.
  std::string out;
  std::string err;
};

class ProgramTest : public ::testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  // `command` is for the shell. "./detsim" is the program.
  pid_t Start(const std::string& command);
  Finished Finish(pid_t process);
  Finished Shell(const std::string& command) { return Finish(Start(command)); }
  Finished Detsim(const std::string& arguments) { return Shell("exec ./detsim " + arguments); }

  std::string PathOf(const std::string& name) const { return folder_ + "/" + name; }
  std::string Read(const std::string& name) const;  // Empty if there is no such file.
  void Write(const std::string& name, const std::string& contents) const;

  // Polls, and gives up after a minute.
  static bool Await(const std::function<bool()>& condition);

 private:
  std::string folder_;
};

// The text of replays/version-1.replay.
std::string PinnedReplay();
// What follows the first `start` in `text`.
std::string RestOfLine(const std::string& text, const std::string& start);
std::string Replaced(const std::string& text, const std::string& from, const std::string& to);

}  // namespace detsim::runner

#endif  // DETSIM_TESTS_RUNNER_PROGRAM_H_
