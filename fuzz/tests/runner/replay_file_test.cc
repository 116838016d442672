#include "detsim/internal/formats/replay_file.h"

#include "program.h"

namespace detsim::runner {
namespace {

absl::StatusOr<Replay> ParseReplay(const std::string& path, const std::string& text) {
  const absl::StatusOr<ReplayFile> file = ReplayFile::Parse(path, text);
  return file.ok() ? file->BindByName() : file.status();
}

std::string Refusal(const std::string& text) {
  return std::string(ParseReplay("f", text).status().message());
}

TEST(ReplayFile, ACutAnywhereIsNoticed) {
  const std::string text = PinnedReplay();
  ASSERT_EQ(Refusal(text), "");
  for (std::size_t size = 0; size <= text.rfind('}'); ++size) {
    ASSERT_THAT(Refusal(text.substr(0, size)), ContainsRegex("^f:[0-9]+: .")) << size;
  }
}

TEST(ReplayFile, EachMistakeIsReportedAtItsLine) {
  const struct {
    const char* from;
    const char* to;
    const char* refusal;
  } cases[] = {
      {"version: 1\n", "version: 3 new_field: 1\n", "f:2: format version 3 is newer"},
      {"\"counter\"", "\"countr\"", "f:3: unknown scenario 'countr'; did you mean 'counter'"},
      {"\"no-dedup\"", "\"dedup\"", "f:4: unknown variant 'dedup'"},
      {"value: 8", "value: 0", "f:5: the parameter 'operations'"},
      {"\nseed:", "\nsead:", "f:7: .*no field named \"sead\""},
      {"[type.googleapis.com/google.protobuf.Empty] {}", "", "f:9: the setup has no body"},
      {"value: 41", "value: 100", "f:10: operation 3 .* fails its precondition"},
      {"\ndeviation {",
       "\noperation { id: 3 body { [type.googleapis.com/google.protobuf.Empty] {} } } deviation {",
       "f:14: two operations have the id 3"},
      {"UInt32Value", "Nonsense", "f:12: .*google.protobuf.Nonsense"},
      {"\"reply:add\"", "\"dance:add\"", "f:14: .*dance"},
      {"kind: DROP", "kind: MELT", "f:1[89]: .*MELT"},
      {"00c0ffee00c0ffee", "tea", "f:21: the trace_hash is not hexadecimal"},
  };
  for (const auto& [from, to, refusal] : cases) {
    EXPECT_THAT(Refusal(Replaced(PinnedReplay(), from, to)), ContainsRegex(refusal));
  }
}

TEST(ReplayFile, AnotherProgramsFileIsRefusedForItsScenarioNotItsTypes) {
  const std::string foreign =
      Replaced(Replaced(PinnedReplay(), "\"counter\"", "\"bank\""), "UInt32Value", "Transfer");
  EXPECT_THAT(Refusal(foreign), HasSubstr("f:3: unknown scenario 'bank'"));
}

TEST(ReplayFile, DeepNestingIsRefusedEvenThroughAny) {
  std::string text = "format_version: 1\nsetup {";
  for (int i = 0; i < 100'000; ++i) text += "[type.googleapis.com/google.protobuf.Any] {";
  EXPECT_EQ(Refusal(text), "f:2: messages are nested deeper than the limit of 64");
}

TEST(ReplayFile, OnlyAChangeToWhatTheRunDependsOnIsAnEdit) {
  const auto edited = [](const std::string& from, const std::string& to) {
    return ParseReplay("f", Replaced(PinnedReplay(), from, to)).value().edited;
  };
  EXPECT_FALSE(edited("dropped  server", "lost  server"));
  EXPECT_TRUE(edited("value: 41", "value: 40"));
  EXPECT_TRUE(edited("occurrence: 1", "occurrence: 2"));
  EXPECT_TRUE(edited("latency: true", "latency: false"));
}

}  // namespace
}  // namespace detsim::runner
