#include "program.h"

#include <google/protobuf/util/json_util.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <thread>

#include "absl/strings/str_replace.h"
#include "detsim/internal/cli/command_line.h"
#include "detsim/internal/formats/files.h"
#include "detsim/internal/message_text.h"

namespace detsim::runner {

Json::Json(const std::string& text) {
  if (!google::protobuf::util::JsonStringToMessage(text, value_.mutable_struct_value()).ok()) {
    throw std::runtime_error("not one JSON object: " + text);
  }
}

Json Json::operator[](const std::string& key) const {
  const auto& fields = value_.struct_value().fields();
  if (!fields.contains(key))
    throw std::runtime_error("no " + key + " in " + internal::MessageText(value_));
  return Json(fields.at(key));
}

Json Json::At(int index) const {
  if (index >= size())
    throw std::runtime_error("too few elements in " + internal::MessageText(value_));
  return Json(value_.list_value().values(index));
}

void ProgramTest::SetUp() {
  folder_ = ::testing::TempDir() + "detsim-test-XXXXXX";
  ASSERT_NE(mkdtemp(folder_.data()), nullptr);
  std::filesystem::create_symlink(std::filesystem::read_symlink("/proc/self/exe"),
                                  PathOf("detsim"));
}

void ProgramTest::TearDown() { std::filesystem::remove_all(folder_); }

pid_t ProgramTest::Start(const std::string& command) {
  const std::string script = "exec </dev/null >stdout 2>stderr; " + command;
  const pid_t process = fork();
  if (process != 0) return process;
  if (chdir(folder_.c_str()) == 0) execl("/bin/sh", "sh", "-c", script.c_str(), nullptr);
  _exit(127);
}

Finished ProgramTest::Finish(pid_t process) {
  int status = 0;
  waitpid(process, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), Read("stdout"),
          Read("stderr")};
}

std::string ProgramTest::Read(const std::string& name) const {
  return ReadTextFile(PathOf(name)).value_or("");
}

void ProgramTest::Write(const std::string& name, const std::string& contents) const {
  ASSERT_TRUE(WriteFileAtomically(PathOf(name), contents).ok());
}

bool ProgramTest::Await(const std::function<bool()>& condition) {
  for (int polls = 0; polls < 6000; ++polls) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

std::string PinnedReplay() {
  return ReadTextFile(DETSIM_RUNNER_TESTS "/replays/version-1.replay").value();
}

std::string RestOfLine(const std::string& text, const std::string& start) {
  const std::string rest = text.substr(text.find(start) + start.size());
  return rest.substr(0, rest.find('\n'));
}

std::string Replaced(const std::string& text, const std::string& from, const std::string& to) {
  EXPECT_THAT(text, HasSubstr(from));
  return absl::StrReplaceAll(text, {{from, to}});
}

}  // namespace detsim::runner

int main(int argc, char** argv) {
  if (std::filesystem::path(argv[0]).filename() == "detsim") {
    return detsim::runner::RunCommandLine({argv, argv + argc});
  }
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
