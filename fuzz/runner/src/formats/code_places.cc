#include "detsim/internal/formats/code_places.h"

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "detsim/internal/symbols.h"
#include "detsim/internal/utf8.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

std::string CodePlaceText(std::string_view module, std::uintptr_t offset) {
  return Concat(module, "+0x", absl::Hex(offset));
}

void ForEachCodePlace(std::string text,
                      absl::FunctionRef<void(std::string_view, std::uintptr_t)> visit) {
  internal::ReplacePlaces(text, [&](std::string_view module, std::uintptr_t offset) {
    visit(module, offset);
    return std::nullopt;
  });
}

}  // namespace

void AddCodePlaces(proto::ReplayFile& file) {
  std::set<std::string> listed;
  const auto add = [&](std::string_view module, std::uintptr_t offset) {
    if (!listed.insert(CodePlaceText(module, offset)).second) return;
    const auto found = internal::SymbolPositionOf(module, offset);
    if (!found) return;
    proto::ReplayFile::CodePlace& added = *file.add_code_place();
    added.set_place(CodePlaceText(module, offset));
    added.set_function(internal::AsUtf8(found->symbol));
    added.set_namesake(found->namesake);
    added.set_position(found->position);
  };
  for (const proto::Deviation& deviation : file.deviation()) {
    ForEachCodePlace(Concat(deviation.site(), " ", deviation.description()), add);
  }
}

void RelocateDeviations(const proto::ReplayFile& file, std::vector<proto::Deviation>& deviations) {
  std::map<std::string, std::string> moves;
  for (const proto::ReplayFile::CodePlace& code : file.code_place()) {
    ForEachCodePlace(code.place(), [&](std::string_view module, std::uintptr_t /*then*/) {
      const auto now =
          internal::OffsetOf(module, {code.function(), code.namesake(), code.position()});
      // The old offset would be some other code's now, and 0 is none's.
      moves[code.place()] = CodePlaceText(module, now.value_or(0));
    });
  }
  const auto moved = [&](std::string_view module, std::uintptr_t offset) {
    const auto move = moves.find(CodePlaceText(module, offset));
    return move != moves.end() ? std::optional(move->second) : std::nullopt;
  };
  for (proto::Deviation& deviation : deviations) {
    for (std::string* const text :
         {deviation.mutable_site(), deviation.mutable_description(), deviation.mutable_place()}) {
      internal::ReplacePlaces(*text, moved);
    }
    if (!moves.empty()) internal::NameSourceLines(*deviation.mutable_description());
  }
}

bool IsInMachineCode(const proto::Deviation& deviation) {
  bool has_place = false;
  ForEachCodePlace(Concat(deviation.site(), " ", deviation.place()),
                   [&](auto, auto) { has_place = true; });
  return has_place;
}

}  // namespace detsim::runner
