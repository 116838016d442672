#ifndef DETSIM_SYMBOL_TABLE_H_
#define DETSIM_SYMBOL_TABLE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "detsim/internal/symbols.h"

namespace detsim::internal {

struct ElfSymbol {
  std::string_view name;  // Valid during the visit.
  std::uintptr_t offset;
  std::uintptr_t size;
  bool is_function;  // Or else a variable.
};

// Visits none if the file is stripped or cannot be read.
void ForEachSymbolOfFile(const std::string& path, absl::FunctionRef<void(const ElfSymbol&)> visit);

// The functions and variables of one ELF file.
class SymbolTable {
 public:
  explicit SymbolTable(const std::string& path);

  std::optional<SymbolPosition> PositionOf(std::uintptr_t offset) const;
  std::optional<std::uintptr_t> OffsetOf(const SymbolPosition& position) const;

 private:
  struct Entry {
    auto operator<=>(const Entry&) const = default;

    std::uintptr_t offset;
    std::string name;
    std::uintptr_t size;
  };

  std::vector<Entry> entries_;  // Sorted.
};

}  // namespace detsim::internal

#endif  // DETSIM_SYMBOL_TABLE_H_
