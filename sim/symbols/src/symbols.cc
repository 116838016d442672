#include "detsim/internal/symbols.h"

#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <map>

#include "absl/debugging/symbolize.h"
#include "line_table.h"

namespace detsim::internal {
namespace {

constexpr char kOwnExecutable[] = "/proc/self/exe";

std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// Empty for a system library, whose lines are of no use to a reader.
std::string PathOfModule(std::string_view module) {
  std::error_code error;
  if (module == kExecutableModule) return std::filesystem::read_symlink(kOwnExecutable, error);
  for (const link_map* loaded = _r_debug.r_map; loaded != nullptr; loaded = loaded->l_next) {
    const std::string_view path = loaded->l_name;
    if (BaseName(path) == module && !IsSystemLibrary(path)) return std::string(path);
  }
  return "";
}

}  // namespace

std::string FunctionAt(const void* address) {
  std::array<char, 1024> name = {};
  return absl::Symbolize(address, name.data(), name.size()) ? name.data() : "??";
}

std::optional<SourceLine> SourceLineAt(std::string_view module, std::uintptr_t offset) {
  static auto& tables = *new std::map<std::string, LineTable, std::less<>>;
  auto table = tables.find(module);
  if (table == tables.end()) {
    const std::string path = PathOfModule(module);
    if (path.empty()) return std::nullopt;
    table = tables.emplace(module, path).first;
  }
  return table->second.Find(offset);
}

void NameSourceLines(std::string& text) {
  constexpr std::string_view kMarker = "+0x";
  for (std::size_t at = text.find(kMarker); at != text.npos; at = text.find(kMarker, at + 1)) {
    const std::size_t begin = text.find_last_of(" \t\n\"'(/:@", at) + 1;
    std::uintptr_t offset = 0;
    const auto [end, error] =
        std::from_chars(&text[at + kMarker.size()], &text[text.size()], offset, 16);
    if (error != std::errc()) continue;
    const std::optional<SourceLine> found = SourceLineAt(text.substr(begin, at - begin), offset);
    if (!found) continue;
    text.replace(begin, static_cast<std::size_t>(end - &text[begin]),
                 std::string(BaseName(found->file)) + ":" + std::to_string(found->line));
    at = begin;
  }
}

void ForEachFunctionOfExecutable(
    absl::FunctionRef<void(std::string_view, std::uintptr_t, std::uintptr_t)> visit) {
  elf_version(EV_CURRENT);
  const int file = open(kOwnExecutable, O_RDONLY | O_CLOEXEC);
  Elf* const elf = elf_begin(file, ELF_C_READ_MMAP, nullptr);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr table;
    if (gelf_getshdr(section, &table) == nullptr || table.sh_type != SHT_SYMTAB) continue;
    Elf_Data* const symbols = elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol) != nullptr; ++i) {
      const char* const name = elf_strptr(elf, table.sh_link, symbol.st_name);
      if (name == nullptr || GELF_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      visit(name, symbol.st_value, symbol.st_size);
    }
  }
  elf_end(elf);
  close(file);
}

bool IsSystemLibrary(std::string_view path) {
  const auto begins = [](std::string_view text, std::initializer_list<const char*> starts) {
    return std::ranges::any_of(starts, [&](const char* start) { return text.starts_with(start); });
  };
  return begins(path, {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"}) ||
         begins(BaseName(path), {"linux-vdso.so", "libstdc++.so", "libgcc_s.so"});
}

}  // namespace detsim::internal
