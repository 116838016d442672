#include "core/modules.h"

#include <link.h>

#include <algorithm>
#include <string_view>

#include "detsim/internal/hash.h"

namespace detsim::internal::posix {
namespace {

std::span<char> Bytes(std::uintptr_t begin, std::uintptr_t end) {
  return {reinterpret_cast<char*>(begin), end - begin};  // NOLINT(performance-no-int-to-ptr)
}

Module DescribeModule(const dl_phdr_info& object) {
  const std::string_view path = object.dlpi_name;
  Module module = {
      .name = std::string(path.empty() ? kProgramModule : path.substr(path.rfind('/') + 1)),
      .base = object.dlpi_addr,
      .begin = UINTPTR_MAX};
  for (const char* name : {"libc.so", "ld-linux", "libstdc++", "libc++", "libgcc_s", "libdetsim"}) {
    module.is_runtime = module.is_runtime || module.name.starts_with(name);
  }
  module.is_loader = module.name.starts_with("ld-linux");
  module.is_c_library = module.is_loader || module.name.starts_with("libc.so");
  const std::span segments(object.dlpi_phdr, object.dlpi_phnum);
  std::uintptr_t read_only_until = 0;
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type != PT_GNU_RELRO) continue;
    read_only_until = module.base + segment.p_vaddr + segment.p_memsz;
    module.relocated = Bytes(module.base + segment.p_vaddr, read_only_until);
  }
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type != PT_LOAD) continue;
    const std::uintptr_t begin = module.base + segment.p_vaddr;
    const std::uintptr_t end = begin + segment.p_memsz;
    module.begin = std::min(module.begin, begin);
    module.end = std::max(module.end, end);
    if ((segment.p_flags & PF_W) != 0 && module.data == 0) module.data = begin;
    if ((segment.p_flags & PF_X) != 0) module.code = Bytes(begin, end);
    if ((segment.p_flags & PF_W) != 0 && end > read_only_until) {
      module.globals.push_back(Bytes(std::max(begin, read_only_until), end));
    }
  }
  return module;
}

}  // namespace

const std::vector<Module>& Modules() {
  static const auto& modules = *new auto([] {
    std::vector<Module> found;
    dl_iterate_phdr(
        [](dl_phdr_info* object, std::size_t /*size*/, void* list) {
          static_cast<std::vector<Module>*>(list)->push_back(DescribeModule(*object));
          return 0;
        },
        &found);
    std::ranges::sort(found, {}, &Module::begin);
    return found;
  }());
  return modules;
}

const Module* ModuleAt(const void* address) {
  const auto found = std::ranges::upper_bound(Modules(), NumberOf(address), {}, &Module::end);
  return found != Modules().end() && found->begin <= NumberOf(address) ? &*found : nullptr;
}

bool IsInLoader(const void* address) {
  const Module* const module = ModuleAt(address);
  return module != nullptr && module->is_loader;
}

bool IsInCLibrary(const void* address) {
  const Module* const module = ModuleAt(address);
  return module != nullptr && module->is_c_library;
}

std::uint64_t StaticIdentity(const void* address) {
  const Module* const module = ModuleAt(address);
  return module != nullptr ? Mix(HashName(module->name), NumberOf(address) - module->base) : 0;
}

}  // namespace detsim::internal::posix
