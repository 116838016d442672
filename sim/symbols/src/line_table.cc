#include "line_table.h"

#include <dwarf.h>

#include <filesystem>
#include <string_view>

namespace detsim::internal {
namespace {

// If the standard search finds nothing, it loads the debuginfod client. That may ask a server, and
// it sets up libraries such as OpenSSL, which the code under test would then find changed.
int FindDebugFile(Dwfl_Module* module, void** data, const char* name, Dwarf_Addr base,
                  const char* file, const char* link, GElf_Word checksum, char** found) {
  std::error_code error;
  const auto is_beside = [&](const char* folder) {
    return exists(std::filesystem::path(file).parent_path() / folder / link, error);
  };
  const bool is_linked =
      file != nullptr && link != nullptr && (is_beside("") || is_beside(".debug"));
  return (is_linked ? dwfl_standard_find_debuginfo : dwfl_build_id_find_debuginfo)(
      module, data, name, base, file, link, checksum, found);
}

constexpr Dwfl_Callbacks kFindDebugFiles = {.find_debuginfo = FindDebugFile};

std::optional<SourceLine> OutsideSystemHeaders(const char* file, int line) {
  if (file == nullptr || line == 0) return std::nullopt;
  for (const char* folder : {"/usr/include/", "/include/c++/"}) {
    if (std::string_view(file).find(folder) != std::string_view::npos) return std::nullopt;
  }
  return SourceLine{file, line};
}

// dwarf_getscopes would not do: it misses the functions of local classes, such as lambdas.
void CollectInlinedCalls(Dwarf_Die& parent, std::vector<Dwarf_Die>& calls) {
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    CollectInlinedCalls(child, calls);
    if (dwarf_tag(&child) == DW_TAG_inlined_subroutine) calls.push_back(child);
  }
}

Dwarf_Word NumericAttribute(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(&entry, name, &attribute), &value);
  return value;
}

}  // namespace

LineTable::LineTable(const std::string& path)
    : session_(dwfl_begin(&kFindDebugFiles), dwfl_end),
      module_(dwfl_report_elf(session_.get(), "", path.c_str(), -1, 0, /*add_p_vaddr=*/true)) {
  dwfl_report_end(session_.get(), nullptr, nullptr);
}

const LineTable::Frames& LineTable::Find(std::uintptr_t offset) {
  const auto [entry, is_new] = found_.try_emplace(offset);
  if (is_new) entry->second = Search(offset);
  return entry->second;
}

// Unit by unit, since libdw's own lookup needs .debug_aranges, which clang does not write.
LineTable::Frames LineTable::Search(std::uintptr_t offset) {
  Dwarf_Addr bias = 0;
  for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module_, unit, &bias)) != nullptr;) {
    if (dwarf_haspc(unit, offset - bias) != 1) continue;
    Frames found = FindInUnit(*unit, offset - bias);
    Dwarf_Attribute attribute;
    const char* const folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    if (!found || folder == nullptr) return found;
    for (auto& [inlined, line] : *found) line.folder = folder;
    return found;
  }
  return std::nullopt;
}

LineTable::Frames LineTable::FindInUnit(Dwarf_Die& unit, Dwarf_Addr address) {
  Dwarf_Line* const row = dwarf_getsrc_die(&unit, address);
  int line = 0;
  dwarf_lineno(row, &line);
  std::optional<SourceLine> inner =
      OutsideSystemHeaders(dwarf_linesrc(row, nullptr, nullptr), line);

  const auto [calls, is_new] = inlined_calls_.try_emplace(dwarf_dieoffset(&unit));
  if (is_new) CollectInlinedCalls(unit, calls->second);
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&unit, &files, nullptr);
  std::vector<SourceFrame> frames;
  for (Dwarf_Die& call : calls->second) {
    if (dwarf_haspc(&call, address) != 1) continue;
    const char* const name = dwarf_diename(&call);
    if (inner) frames.push_back({name != nullptr ? name : "??", *inner});
    inner = OutsideSystemHeaders(
        dwarf_filesrc(files, NumericAttribute(call, DW_AT_call_file), nullptr, nullptr),
        static_cast<int>(NumericAttribute(call, DW_AT_call_line)));
  }
  if (inner) frames.push_back({"", *inner});
  return frames;
}

}  // namespace detsim::internal
