#include "symbol_table.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include <algorithm>

namespace detsim::internal {

void ForEachSymbolOfFile(const std::string& path, absl::FunctionRef<void(const ElfSymbol&)> visit) {
  elf_version(EV_CURRENT);
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  Elf* const elf = elf_begin(file, ELF_C_READ_MMAP, nullptr);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr table;
    if (gelf_getshdr(section, &table) == nullptr || table.sh_type != SHT_SYMTAB) continue;
    Elf_Data* const symbols = elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol) != nullptr; ++i) {
      const char* const name = elf_strptr(elf, table.sh_link, symbol.st_name);
      const int type = GELF_ST_TYPE(symbol.st_info);
      if (name == nullptr || (type != STT_FUNC && type != STT_OBJECT)) continue;
      visit({name, symbol.st_value, symbol.st_size, type == STT_FUNC});
    }
  }
  elf_end(elf);
  close(file);
}

SymbolTable::SymbolTable(const std::string& path) {
  ForEachSymbolOfFile(path, [&](const ElfSymbol& symbol) {
    if (symbol.size != 0)
      entries_.push_back({symbol.offset, std::string(symbol.name), symbol.size});
  });
  std::ranges::sort(entries_);
}

std::optional<SymbolPosition> SymbolTable::PositionOf(std::uintptr_t offset) const {
  auto found = std::ranges::upper_bound(entries_, offset, {}, &Entry::offset);
  if (found == entries_.begin()) return std::nullopt;
  --found;
  if (offset - found->offset >= found->size) return std::nullopt;
  const auto namesakes = std::ranges::count(entries_.begin(), found, found->name, &Entry::name);
  return SymbolPosition{found->name, static_cast<std::uint32_t>(namesakes), offset - found->offset};
}

std::optional<std::uintptr_t> SymbolTable::OffsetOf(const SymbolPosition& position) const {
  std::uint32_t namesake = 0;
  for (const Entry& entry : entries_) {
    if (entry.name != position.symbol || namesake++ != position.namesake) continue;
    if (position.position < entry.size) return entry.offset + position.position;
  }
  return std::nullopt;
}

}  // namespace detsim::internal
