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

// A line of a function, or of one that was inlined into it.
struct SourceFrame {
  std::string inlined_function;  // Empty for the function itself.
  SourceLine line;
};

// The source lines of one ELF file. One that cannot be read has none.
class LineTable {
 public:
  explicit LineTable(const std::string& path);

  // Innermost first, without those in system headers. Absent if no line is known at all.
  using Frames = std::optional<std::vector<SourceFrame>>;
  const Frames& Find(std::uintptr_t offset);

 private:
  Frames Search(std::uintptr_t offset);
  Frames FindInUnit(Dwarf_Die& unit, Dwarf_Addr address);

  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
  Dwfl_Module* module_;
  std::map<Dwarf_Off, std::vector<Dwarf_Die>> inlined_calls_;  // By unit, inner before outer.
  std::map<std::uintptr_t, Frames> found_;
};

}  // namespace detsim::internal

#endif  // DETSIM_LINE_TABLE_H_
