// What a release stored, every later one must open. Never regenerate the samples.

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "detsim/internal/corpus.pb.h"
#include "detsim/internal/decide/corpus.h"
#include "detsim/internal/formats/files.h"
#include "detsim/internal/formats/names.h"
#include "detsim/internal/replay.pb.h"
#include "detsim/internal/result.pb.h"
#include "detsim/text.h"
#include "program.h"

namespace detsim::runner {
namespace {

constexpr char kStoredFolder[] = DETSIM_RUNNER_TESTS "/results/version-1";

// "Failure" and "place" give 3. Negative if the message or enum has no such member.
int NumberOfStoredName(const std::string& type, const std::string& member) {
  const google::protobuf::DescriptorPool& pool = *proto::CorpusEntry::descriptor()->file()->pool();
  const std::string name = "detsim.proto." + type;
  if (const auto* values = pool.FindEnumTypeByName(name)) {
    const auto* value = values->FindValueByName(member);
    return value != nullptr ? value->number() : -1;
  }
  const auto* field = pool.FindFieldByName(Concat(name, ".", member));
  return field != nullptr ? field->number() : -1;
}

struct StoredName {
  bool operator==(const StoredName&) const = default;

  std::string type;
  std::string member;
  std::string number;
};

std::vector<StoredName> ListedNames() {
  const std::string text = ReadTextFile(DETSIM_RUNNER_TESTS "/stored_names.txt").value();
  const std::vector<std::string> words =
      absl::StrSplit(text, absl::ByAnyChar(" \n"), absl::SkipEmpty());
  std::vector<StoredName> names;
  std::string type;
  for (const std::string& word : words) {
    const std::pair<std::string, std::string> member = absl::StrSplit(word, '=');
    if (member.second.empty()) {
      type = word;
    } else {
      names.push_back({type, member.first, member.second});
    }
  }
  return names;
}

// Those of `message`, and of our messages and enums that it holds.
void AddNamesIn(const google::protobuf::Descriptor& message, std::vector<StoredName>& names) {
  const std::string package = "detsim.proto.";
  const auto add = [&](const auto& type, const auto& member) {
    names.push_back({std::string(type.full_name()).substr(package.size()),
                     std::string(member.name()), Concat(member.number())});
  };
  for (int i = 0; i < message.field_count(); ++i) {
    const google::protobuf::FieldDescriptor& field = *message.field(i);
    add(message, field);
    if (const auto* values = field.enum_type()) {
      for (int j = 0; j < values->value_count(); ++j) add(*values, *values->value(j));
    }
    const auto* inner = field.is_map() ? nullptr : field.message_type();
    if (inner != nullptr && std::string(inner->full_name()).starts_with(package)) {
      AddNamesIn(*inner, names);
    }
  }
}

using StoredFormatsTest = ProgramTest;

TEST_F(StoredFormatsTest, NoFieldOrValueIsRemovedRenamedOrRenumbered) {
  const std::vector<StoredName> listed = ListedNames();
  ASSERT_FALSE(listed.empty());
  for (const StoredName& name : listed) {
    EXPECT_EQ(Concat(NumberOfStoredName(name.type, name.member)), name.number)
        << name.type << " " << name.member;
  }
}

TEST_F(StoredFormatsTest, EveryStoredFieldAndValueIsListed) {
  const std::vector<StoredName> listed = ListedNames();
  std::vector<StoredName> stored;
  for (const auto* root : {proto::Results::descriptor(), proto::ReplayFile::descriptor(),
                           proto::CorpusEntry::descriptor()}) {
    AddNamesIn(*root, stored);
  }
  for (const StoredName& name : stored) {
    EXPECT_EQ(std::ranges::count(listed, name), 1)
        << name.type << " " << name.member << "=" << name.number;
  }
}

TEST_F(StoredFormatsTest, AResultFolderOfTheFirstVersionMergesReportsAndReplays) {
  const Finished merged = Detsim(Concat("merge '", kStoredFolder, "' --out merged --json"));
  EXPECT_EQ(merged.status, 1) << merged.err;
  EXPECT_EQ(merged.json()["runs"].integer(), 60);
  EXPECT_EQ(merged.json()["trace_hash"].text(), "12def10c1d9ca9b5");
  EXPECT_EQ(merged.failure()["seed"].integer(), 17);
  EXPECT_EQ(merged.failure()["count"].integer(), 6);

  EXPECT_EQ(Detsim(Concat("report '", kStoredFolder, "' --html page.html")).status, 0);
  EXPECT_THAT(Read("page.html"), HasSubstr(merged.failure()["message"].text()));

  const Finished replayed = Detsim("replay --json " + merged.failure()["replay_file"].text());
  EXPECT_EQ(replayed.failure()["message"].text(), merged.failure()["message"].text());
  EXPECT_THAT(replayed.err, HasSubstr("The file comes from another build. "));
}

TEST_F(StoredFormatsTest, AResultFolderOfTheSecondVersionMergesReportsAndReplays) {
  const Finished merged =
      Detsim("merge '" DETSIM_RUNNER_TESTS "/results/version-2' --out merged --json");
  EXPECT_EQ(merged.status, 1) << merged.err;
  EXPECT_EQ(merged.json()["trace_hash"].text(), "f4a435b0a09fb6f0");
  EXPECT_EQ(merged.failure()["count"].integer(), 13);
  EXPECT_EQ(merged.failure()["scripted_faults"].integer(), 2);
  EXPECT_THAT(merged.err, HasSubstr("It was inevitable from step 1"));

  EXPECT_EQ(Detsim("report merged --html page.html").status, 0);
  for (const char* file : {"election-hasty-1.replay", "election-hasty-1.original.replay"}) {
    const Finished replayed = Detsim(Concat("replay --json merged/", file));
    EXPECT_EQ(replayed.failure()["message"].text(), "it stood again") << file;
  }
}

TEST_F(StoredFormatsTest, ARunThatAGuidedCampaignOfTheFirstVersionKeptIsLoaded) {
  const std::string folder = JoinPath(kStoredFolder, "corpus/counter-fixed");
  const internal::Subject subject = MakeSubject(*FindScenario("counter").value(), "fixed").value();
  const internal::CorpusEntry entry =
      internal::LoadEntry(subject, folder, internal::ListEntries(folder).at(0)).value();
  EXPECT_EQ(entry.workload.operations.size(), 1);
  EXPECT_EQ(entry.deviations.size(), 1);
}

}  // namespace
}  // namespace detsim::runner
