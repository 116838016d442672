#include "detsim/internal/formats/build_id.h"

#include <link.h>

#include <cstdint>
#include <cstring>
#include <span>

#include "detsim/internal/hash.h"
#include "detsim/internal/symbols.h"
#include "detsim/reports/format.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

using ProgramHeader = ElfW(Phdr);

std::string_view SegmentBytes(const dl_phdr_info& object, const ProgramHeader& segment) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers.
  return {reinterpret_cast<const char*>(object.dlpi_addr + segment.p_vaddr), segment.p_filesz};
}

// Empty if there is none among `notes`.
std::string_view LinkersBuildId(std::string_view notes) {
  const auto padded = [](std::size_t size) { return (size + 3) & ~std::size_t{3}; };
  ElfW(Nhdr) note = {};
  while (notes.size() >= sizeof note) {
    std::memcpy(&note, notes.data(), sizeof note);
    const std::size_t start = sizeof note + padded(note.n_namesz);
    const std::size_t end = start + padded(note.n_descsz);
    if (end > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID) return notes.substr(start, note.n_descsz);
    notes.remove_prefix(end);
  }
  return {};
}

std::uint64_t HashOfObject(const dl_phdr_info& object) {
  const std::span segments(object.dlpi_phdr, object.dlpi_phnum);
  for (const ProgramHeader& segment : segments) {
    if (segment.p_type != PT_NOTE) continue;
    const std::string_view id = LinkersBuildId(SegmentBytes(object, segment));
    if (!id.empty()) return internal::HashName(id);
  }
  std::uint64_t hash = 0;
  for (const ProgramHeader& segment : segments) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    hash = internal::Mix(hash, internal::HashName(SegmentBytes(object, segment)));
  }
  return hash;
}

}  // namespace

std::string_view Version() { return DETSIM_VERSION; }

const std::string& BuildId() {
  static const std::string& id = *new std::string([] {
    std::uint64_t sum = 0;
    dl_iterate_phdr(
        [](dl_phdr_info* object, std::size_t /*size*/, void* total) {
          if (!internal::IsSystemLibrary(object->dlpi_name)) {
            *static_cast<std::uint64_t*>(total) += HashOfObject(*object);
          }
          return 0;
        },
        &sum);
    return Concat(Version(), "+", reports::HashText(sum));
  }());
  return id;
}

}  // namespace detsim::runner
