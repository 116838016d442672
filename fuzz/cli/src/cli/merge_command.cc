#include "cli/arguments.h"
#include "cli/command.h"
#include "detsim/internal/formats/results_file.h"
#include "detsim/internal/sweep/merge.h"
#include "detsim/reports/text.h"
#include "detsim/status_macros.h"

namespace detsim::runner {
namespace {

class MergeCommand : public Command {
 public:
  Usage Declare() override {
    return {
        .name = "merge",
        .summary = "Combine the results of a sweep's shards, and notice any that are lost",
        .flags = {{"DIR", "", "The folders that the shards wrote", &folders_, /*required=*/true},
                  {"--out", "DIR", "Where the results and replay files go", &out_,
                   /*required=*/true},
                  JunitFlag(junit_),
                  JsonFlag(json_)},
        .examples = {"merge shards/* --out merged --junit merged/junit.xml"}};
  }

  absl::StatusOr<reports::Conclusion> Run(const Host& /*host*/, Console& console) override {
    DETSIM_ASSIGN_OR_RETURN(proto::Results results, MergeFolders(folders_));
    GatherFiles(*out_, results);
    NoteError(WriteResults(*out_, results), results);
    for (int i = 0; i < results.sweeps_size(); ++i) {
      console.text() << (i == 0 ? "" : "\n")
                     << reports::SweepText(results.sweeps(i), console.style());
    }
    return console.Conclude(results, junit_);
  }

 private:
  std::vector<std::string> folders_;
  Argument out_;
  Argument junit_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeMergeCommand() { return std::make_unique<MergeCommand>(); }

}  // namespace detsim::runner
