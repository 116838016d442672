// What the first release stored, every later one must open. Never regenerate the samples.

#include "absl/strings/str_split.h"
#include "detsim/internal/corpus.pb.h"
#include "detsim/internal/decide/corpus.h"
#include "detsim/internal/formats/files.h"
#include "detsim/internal/formats/names.h"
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

using StoredFormatsTest = ProgramTest;

TEST_F(StoredFormatsTest, NoFieldOrValueIsRemovedRenamedOrRenumbered) {
  const std::string text = ReadTextFile(DETSIM_RUNNER_TESTS "/stored_names.txt").value();
  const std::vector<std::string> words =
      absl::StrSplit(text, absl::ByAnyChar(" \n"), absl::SkipEmpty());
  ASSERT_FALSE(words.empty());
  std::string type;
  for (const std::string& word : words) {
    const std::pair<std::string, std::string> member = absl::StrSplit(word, '=');
    if (member.second.empty()) {
      type = word;
    } else {
      EXPECT_EQ(Concat(NumberOfStoredName(type, member.first)), member.second)
          << type << " " << word;
    }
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
