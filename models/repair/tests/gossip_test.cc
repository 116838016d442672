// In gossip-vectors.json, `expected` is model-labelled. The `reaper_*` lists are what those
// releases gave for the same text, sorted.

#include "detsim/repair/gossip.h"

#include <gmock/gmock.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/message_differencer.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <utility>

#include "absl/strings/str_replace.h"
#include "detsim/text.h"

namespace detsim::repair {
namespace {

using google::protobuf::ListValue;
using google::protobuf::Value;
using ::testing::HasSubstr;

constexpr const char* kOneNode = "/192.0.2.1\n  DC:7:dc1\n  STATUS:8:NORMAL,-1\n  LOAD:9:2.5E3\n";

std::string Contents(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

ListValue ParseJsonList(const std::string& json) {
  ListValue list;
  EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(json, &list).ok()) << json;
  return list;
}

const Value& At(const Value& object, const std::string& name) {
  return object.struct_value().fields().at(name);
}

ListValue Vectors() {
  ListValue vectors = ParseJsonList(Contents(GOSSIP_VECTORS));
  EXPECT_EQ(vectors.values_size(), 10);
  return vectors;
}

struct ProgramResult {
  int exit_status;
  std::string out;
  std::string err;
};

// Runs gossip-parse in a folder that holds `text` as input.txt.
ProgramResult RunProgram(const std::string& text, const std::string& arguments = "input.txt") {
  const auto folder = std::filesystem::temp_directory_path() / Concat("gossip-test-", getpid());
  std::filesystem::create_directories(folder);
  std::ofstream(folder / "input.txt") << text;
  const int status = std::system(
      Concat("cd '", folder.string(), "' && '" GOSSIP_PARSE "' ", arguments, " >out 2>err")
          .c_str());
  ProgramResult result{WEXITSTATUS(status), Contents(folder / "out"), Contents(folder / "err")};
  std::filesystem::remove_all(folder);
  return result;
}

std::string ErrorFor(std::string_view text) {
  return std::string(ParseGossip(text).status().message());
}

TEST(GossipParse, PrintsWhatEachVectorExpects) {
  const ListValue vectors = Vectors();
  for (const Value& vector : vectors.values()) {
    const ProgramResult result = RunProgram(At(vector, "text").string_value());
    EXPECT_EQ(result.exit_status, 0);
    EXPECT_TRUE(google::protobuf::util::MessageDifferencer::Equals(
        ParseJsonList(result.out), At(vector, "expected").list_value()))
        << At(vector, "name").string_value() << " gave " << result.out;
  }
}

TEST(GossipParse, KeepsAnyNameAsText) {
  const std::string name = "\"Z\xC3\xBCrich\\\t<1>\x01";
  const ListValue printed = ParseJsonList(RunProgram("/::1\n  DC:" + name, "- <input.txt").out);
  EXPECT_EQ(At(printed.values(0), "dc").string_value(), name);
}

TEST(GossipParse, ExitsWith2AndTheCauseOnBadInput) {
  for (const auto& [arguments, cause] : {std::pair{"input.txt", "input.txt: line 2: expected"},
                                         {"missing.txt", "missing.txt: No such file"},
                                         {".", "Is a directory"},
                                         {"", "Usage"}}) {
    const ProgramResult result = RunProgram("\nhello\n", arguments);
    EXPECT_EQ(result.exit_status, 2);
    EXPECT_EQ(result.out, "");
    EXPECT_THAT(result.err, HasSubstr(cause));
  }
}

TEST(HistoricGossip, GivesWhatTheReleasesGave) {
  using Reading = std::vector<std::pair<std::string, std::string>>;
  const ListValue vectors = Vectors();
  for (const Value& vector : vectors.values()) {
    for (const auto& [release, rule] : {std::pair{"reaper_1_0_0", SplitRule::kEverySlash},
                                        {"reaper_1_0_1", SplitRule::kSkipsHostnames}}) {
      Reading theirs;
      const std::string key = release;
      for (const Value& endpoint : At(vector, key).list_value().values()) {
        theirs.emplace_back(At(endpoint, "address").string_value(),
                            At(endpoint, "status").string_value());
      }
      Reading ours;
      for (const auto& endpoint : ParseHistoricGossip(At(vector, "text").string_value(), rule)) {
        ours.emplace_back(endpoint.address, endpoint.status);
      }
      std::ranges::sort(ours);
      EXPECT_EQ(ours, theirs) << At(vector, "name").string_value() << ", " << release;
    }
  }
}

TEST(HistoricGossip, CutsValuesShortAndAddsLiveness) {
  const std::vector<HistoricEndpoint> read = ParseHistoricGossip(
      "/192.0.2.1\n  STATUS:1:NORMAL,5\n  DC:2:dc_west\n  LOAD:3:1.5E3\n  TOKENS:34:<hidden>\n"
      "/192.0.2.2\n  STATUS:LEFT\n  RELEASE_VERSION:4.0-rc1\n  SEVERITY:0.5\n",
      SplitRule::kEverySlash, {{"/192.0.2.1", true}, {"/192.0.2.2", false}});
  ASSERT_EQ(read.size(), 2);
  EXPECT_EQ(read[0].status, "NORMAL - UP");
  EXPECT_EQ(read[0].dc, "dc");
  EXPECT_EQ(read[0].load, 1500);
  EXPECT_EQ(read[0].tokens, "34");
  EXPECT_EQ(read[1].status, "LEFT - DOWN");
  EXPECT_EQ(read[1].release_version, "4.0");
  EXPECT_EQ(read[1].severity, 0.5);
  EXPECT_EQ(GroupByRack(read).at("Not available").at("Not available").size(), 1);
}

TEST(Gossip, HowTheFileWasSavedChangesNothing) {
  const auto plain = ParseGossip(kOneNode);
  ASSERT_EQ(plain->at(0).load, 2500);
  for (const char* line_end : {"\r\n", "\r", "\n\n", " \t\n  \n"}) {
    EXPECT_EQ(ParseGossip(absl::StrReplaceAll(kOneNode, {{"\n", line_end}})), plain);
  }
  for (const char* indent : {"\t", " ", "\xC2\xA0\xC2\xA0"}) {
    EXPECT_EQ(ParseGossip(absl::StrReplaceAll(kOneNode, {{"  ", indent}})), plain);
  }
  EXPECT_EQ(ParseGossip(Concat("\xEF\xBB\xBF", kOneNode)), plain);
  std::string little = "\xFF\xFE";
  std::string big = "\xFE\xFF";
  for (const char c : std::string_view(kOneNode)) {
    little += {c, '\0'};
    big += {'\0', c};
  }
  EXPECT_EQ(ParseGossip(little), plain);
  EXPECT_EQ(ParseGossip(big), plain);
  EXPECT_THAT(ErrorFor(little + "x"), HasSubstr("line 5: this is not text"));
}

TEST(Gossip, ANameThatBeginsLikeAVersionIsKeptWhole) {
  EXPECT_EQ(ParseGossip("/::1\n  RACK:1:a\n  STATUS:NORMAL")->at(0).rack, "1:a");
  EXPECT_EQ(ParseGossip("/::1\n  RACK:5:1:a\n  STATUS:6:NORMAL")->at(0).rack, "1:a");
}

TEST(Gossip, AnErrorNamesItsLineAndCause) {
  EXPECT_THAT(ErrorFor(" \n"), HasSubstr("line 1: the text is blank"));
  EXPECT_THAT(ErrorFor("  DC:dc1\n"), HasSubstr("line 1: expected an unindented header"));
  for (const char* header : {"/192.0.2", "/192.0.2.1:99999", "/[::1", "/usr/bin", "a b/::1"}) {
    EXPECT_THAT(ErrorFor(Concat(kOneNode, header)), HasSubstr("line 5: expected an unindented"));
  }
  EXPECT_THAT(ErrorFor("/::1\r\n\r\n  oops\r\n"), HasSubstr("line 3: expected KEY:value"));
  EXPECT_THAT(ErrorFor("/::1\n  /192.0.2.1:7000"), HasSubstr("line 2: expected KEY:value"));
  EXPECT_THAT(ErrorFor("/::1\n  DC:a\n  DC:b"), HasSubstr("line 3: a second DC for ::1"));
  EXPECT_THAT(ErrorFor("/::1\n  LOAD:3:1,5"), HasSubstr("line 2: LOAD is not a number: \"1,5\""));
  EXPECT_THAT(ErrorFor("/::1\n  LOAD:NaN"), HasSubstr("line 2: LOAD is not a number"));
  EXPECT_THAT(ErrorFor("/::1\n  DC:Z\xFCrich"), HasSubstr("line 2: this is not text"));
}

TEST(Gossip, EndpointsAreGroupedByDatacenterAndRack) {
  const auto groups = GroupByRack(*ParseGossip(
      "/::1\n DC:a\n RACK:r\n/::2\n DC:b\n RACK:r\n/::3\n DC:a\n RACK:r\n/::4\n DC:a\n"));
  ASSERT_EQ(groups.size(), 2);
  ASSERT_EQ(groups.at("a").at("r").size(), 2);
  EXPECT_EQ(groups.at("a").at("r")[1].address, "::3");
  EXPECT_EQ(groups.at("a").at(std::nullopt)[0].address, "::4");
}

}  // namespace
}  // namespace detsim::repair
