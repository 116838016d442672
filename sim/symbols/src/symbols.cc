#include "detsim/internal/symbols.h"

#include <cxxabi.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <memory>

#include "absl/debugging/symbolize.h"
#include "line_table.h"
#include "symbol_table.h"

namespace detsim::internal {
namespace {

constexpr char kOwnExecutable[] = "/proc/self/exe";

std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

const link_map* FindModule(std::string_view module) {
  if (module == kExecutableModule) return _r_debug.r_map;
  for (const link_map* loaded = _r_debug.r_map; loaded != nullptr; loaded = loaded->l_next) {
    if (!module.empty() && BaseName(loaded->l_name) == module) return loaded;
  }
  return nullptr;
}

// Empty for a system library, whose lines are of no use to a reader, and which is not rebuilt.
std::string PathOfModule(std::string_view module) {
  std::error_code error;
  if (module == kExecutableModule) return std::filesystem::read_symlink(kOwnExecutable, error);
  const link_map* const loaded = FindModule(module);
  return loaded != nullptr && !IsSystemLibrary(loaded->l_name) ? loaded->l_name : "";
}

// Read at first use. Null where PathOfModule is empty.
template <class Table>
Table* TableOf(std::string_view module) {
  static auto& tables = *new std::map<std::string, Table, std::less<>>;
  if (const auto known = tables.find(module); known != tables.end()) return &known->second;
  const std::string path = PathOfModule(module);
  return path.empty() ? nullptr : &tables.emplace(module, path).first->second;
}

LineTable::Frames FramesAt(std::string_view module, std::uintptr_t offset) {
  LineTable* const table = TableOf<LineTable>(module);
  return table != nullptr ? table->Find(offset) : std::nullopt;
}

std::map<std::string, std::string, std::less<>>& PathsOfNamedLines() {
  static auto& paths = *new std::map<std::string, std::string, std::less<>>;
  return paths;
}

// It notes the whole path, for PathOfNamedLine.
std::string ShortText(const SourceLine& line) {
  std::string name = std::string(BaseName(line.file)) + ":" + std::to_string(line.line);
  const std::string path = (std::filesystem::path(line.folder) / line.file).lexically_normal();
  std::string& known = PathsOfNamedLines().try_emplace(name, path).first->second;
  if (known != path) known.clear();
  return name;
}

// "MODULE+0x1a2b", from `begin` to `end` of a text.
struct PlaceInText {
  std::size_t begin;
  std::size_t end;
  std::string module;
  std::uintptr_t offset = 0;
};

std::optional<PlaceInText> FindPlace(const std::string& text, std::size_t from) {
  constexpr std::string_view kMarker = "+0x";
  for (std::size_t at = text.find(kMarker, from); at != text.npos;
       at = text.find(kMarker, at + 1)) {
    const std::size_t begin = text.find_last_of(" \t\n\"'(/:@", at) + 1;
    std::uintptr_t offset = 0;
    const auto [end, error] =
        std::from_chars(&text[at + kMarker.size()], &text[text.size()], offset, 16);
    if (error != std::errc() || begin < from) continue;
    return PlaceInText{begin, static_cast<std::size_t>(end - text.data()),
                       text.substr(begin, at - begin), offset};
  }
  return std::nullopt;
}

// `lead` runs from the newline before the frame up to its place, which is `place`.
std::string FrameLines(const std::string& lead, const PlaceInText& found, std::string_view place) {
  const link_map* const module = FindModule(found.module);
  if (module == nullptr) return lead + std::string(place);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers.
  const void* const address = reinterpret_cast<void*>(module->l_addr + found.offset);
  const std::string function = Demangled(FunctionAt(address));
  const LineTable::Frames frames = FramesAt(found.module, found.offset);
  if (!frames) return lead + function + "  " + std::string(place);
  std::string lines;
  for (const auto& [inlined, line] : *frames) {
    lines.append(lead).append(inlined.empty() ? function : inlined + "()");
    lines.append("  ").append(ShortText(line));
  }
  return lines;
}

void ExpandFrames(std::string& text) {
  for (auto found = FindPlace(text, 0); found; found = FindPlace(text, found->end)) {
    const std::size_t newline = text.rfind('\n', found->begin);
    if (newline == text.npos || (found->end != text.size() && text[found->end] != '\n')) continue;
    const std::string lead = text.substr(newline, found->begin - newline);
    if (lead.substr(std::min(lead.find_first_not_of("\n "), lead.size())) != "in ") continue;
    const std::string lines =
        FrameLines(lead, *found, text.substr(found->begin, found->end - found->begin));
    text.replace(newline, found->end - newline, lines);
    found->end = newline + lines.size();
  }
}

void NameGlobals(std::string& text) {
  for (auto found = FindPlace(text, 0); found; found = FindPlace(text, found->end)) {
    if (!std::string_view(text).substr(0, found->begin).ends_with("the global ")) continue;
    const std::optional<SymbolPosition> variable = SymbolPositionOf(found->module, found->offset);
    if (!variable) continue;
    std::string name = "'" + Demangled(variable->symbol) + "'";
    if (variable->position != 0) name += ", byte " + std::to_string(variable->position);
    text.replace(found->begin, found->end - found->begin, name);
    found->end = found->begin + name.size();
  }
}

}  // namespace

std::string FunctionAt(const void* address) {
  std::array<char, 1024> name = {};
  return absl::Symbolize(address, name.data(), name.size()) ? name.data() : "??";
}

std::string Demangled(const std::string& name) {
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype(&std::free)> readable(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), &std::free);
  return readable != nullptr ? readable.get() : name;
}

std::optional<SourceLine> SourceLineAt(std::string_view module, std::uintptr_t offset) {
  const LineTable::Frames frames = FramesAt(module, offset);
  if (!frames || frames->empty()) return std::nullopt;
  return frames->front().line;
}

void ReplacePlaces(
    std::string& text,
    absl::FunctionRef<std::optional<std::string>(std::string_view, std::uintptr_t)> replacement) {
  for (auto found = FindPlace(text, 0); found; found = FindPlace(text, found->end)) {
    const std::optional<std::string> other = replacement(found->module, found->offset);
    if (!other) continue;
    text.replace(found->begin, found->end - found->begin, *other);
    found->end = found->begin + other->size();
  }
}

void NameSourceLines(std::string& text) {
  NameGlobals(text);
  ExpandFrames(text);
  ReplacePlaces(text, [](std::string_view module, std::uintptr_t offset) {
    const std::optional<SourceLine> found = SourceLineAt(module, offset);
    return found ? std::optional(ShortText(*found)) : std::nullopt;
  });
}

std::optional<SymbolPosition> SymbolPositionOf(std::string_view module, std::uintptr_t offset) {
  const SymbolTable* const table = TableOf<SymbolTable>(module);
  return table != nullptr ? table->PositionOf(offset) : std::nullopt;
}

std::optional<std::uintptr_t> OffsetOf(std::string_view module, const SymbolPosition& position) {
  const SymbolTable* const table = TableOf<SymbolTable>(module);
  return table != nullptr ? table->OffsetOf(position) : std::nullopt;
}

std::optional<std::string> PathOfNamedLine(std::string_view name) {
  const auto found = PathsOfNamedLines().find(name);
  return found != PathsOfNamedLines().end() ? std::optional(found->second) : std::nullopt;
}

void ForEachFunctionOfExecutable(
    absl::FunctionRef<void(std::string_view, std::uintptr_t, std::uintptr_t)> visit) {
  ForEachSymbolOfFile(kOwnExecutable, [&](const ElfSymbol& symbol) {
    if (symbol.is_function) visit(symbol.name, symbol.offset, symbol.size);
  });
}

std::vector<AnyFunction> FindOwnFunctions(absl::FunctionRef<bool(std::string_view)> wanted) {
  std::vector<AnyFunction> found;
  for (const link_map* module = _r_debug.r_map; module != nullptr; module = module->l_next) {
    const bool is_executable = module == _r_debug.r_map;
    if (!is_executable && IsSystemLibrary(module->l_name)) continue;
    ForEachSymbolOfFile(
        is_executable ? kOwnExecutable : module->l_name, [&](const ElfSymbol& symbol) {
          if (!symbol.is_function || symbol.offset == 0 || !wanted(symbol.name)) return;
          // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers.
          found.push_back(reinterpret_cast<AnyFunction>(module->l_addr + symbol.offset));
        });
  }
  return found;
}

bool IsSystemLibrary(std::string_view path) {
  const auto begins = [](std::string_view text, std::initializer_list<const char*> starts) {
    return std::ranges::any_of(starts, [&](const char* start) { return text.starts_with(start); });
  };
  return begins(path, {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"}) ||
         begins(BaseName(path), {"linux-vdso.so", "libstdc++.so", "libgcc_s.so"});
}

}  // namespace detsim::internal
