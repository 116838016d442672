// A libFuzzer target for the replay reader. Start it from the files in replays/.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "absl/strings/match.h"
#include "detsim/internal/formats/replay_file.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const auto file = detsim::runner::ReplayFile::Parse("input", std::string(text));
  const auto replay = file.ok() ? file->BindByName() : file.status();
  // Every refusal names the file and a line.
  if (!replay.ok() && !absl::StartsWith(replay.status().message(), "input:")) std::abort();
  return 0;
}
