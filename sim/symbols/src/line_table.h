#ifndef DETSIM_LINE_TABLE_H_
#define DETSIM_LINE_TABLE_H_

#include <elfutils/libdwfl.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "detsim/internal/symbols.h"

namespace detsim::internal {

// The source lines of one ELF file. One that cannot be read has none.
class LineTable {
 public:
  explicit LineTable(const std::string& path);

  // As SourceLineAt.
  const std::optional<SourceLine>& Find(std::uintptr_t offset);

 private:
  std::optional<SourceLine> Search(std::uintptr_t offset);
  std::optional<SourceLine> FindInUnit(Dwarf_Die& unit, Dwarf_Addr address);

  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
  Dwfl_Module* module_;
  std::map<Dwarf_Off, std::vector<Dwarf_Die>> inlined_calls_;  // By unit, inner before outer.
  std::map<std::uintptr_t, std::optional<SourceLine>> found_;
};

}  // namespace detsim::internal

#endif  // DETSIM_LINE_TABLE_H_
