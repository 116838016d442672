#include "core/modules.h"

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <map>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "detsim/internal/hash.h"
#include "detsim/text.h"

namespace detsim::internal::posix {
namespace {

constexpr std::string_view kProgramModule = "program";

std::uintptr_t NumberOf(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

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
  const std::span segments(object.dlpi_phdr, object.dlpi_phnum);
  std::uintptr_t read_only_until = 0;
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type != PT_GNU_RELRO) continue;
    read_only_until = module.base + segment.p_vaddr + segment.p_memsz;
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

// Such as std::mutex::lock where it is not inlined. Those that call the program's function objects
// are left out, since the program's code is often inlined into them.
bool IsStandardWrapper(std::string_view symbol) {
  const auto has = [&](std::string_view part) { return symbol.find(part) != symbol.npos; };
  if (symbol.starts_with("_ZL")) return has("__gthread_");
  return (symbol.starts_with("_ZNSt") || symbol.starts_with("_ZNKSt") ||
          symbol.starts_with("_ZSt")) &&
         !has("_M_run") && !has("invoke");
}

// The start of each wrapper in the executable, by its end. Empty if that is stripped.
std::map<std::uintptr_t, std::uintptr_t> ReadWrappers() {
  std::map<std::uintptr_t, std::uintptr_t> wrappers;
  const int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
  const auto size = static_cast<std::size_t>(lseek(file, 0, SEEK_END));
  void* const mapping = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (mapping == MAP_FAILED) return wrappers;
  const auto items = [&]<class T>(std::size_t offset, std::size_t bytes, const T*) {
    if (offset > size || bytes > size - offset) return std::span<const T>();
    return std::span(reinterpret_cast<const T*>(static_cast<char*>(mapping) + offset),
                     bytes / sizeof(T));
  };
  const auto& header = *static_cast<const Elf64_Ehdr*>(mapping);
  const auto sections =
      items(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr), static_cast<Elf64_Shdr*>(nullptr));
  for (const Elf64_Shdr& table : sections) {
    if (table.sh_type != SHT_SYMTAB || table.sh_link >= sections.size()) continue;
    const auto names =
        items(sections[table.sh_link].sh_offset, sections[table.sh_link].sh_size, "");
    for (const Elf64_Sym& symbol :
         items(table.sh_offset, table.sh_size, static_cast<Elf64_Sym*>(nullptr))) {
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_name < names.size() &&
          IsStandardWrapper(&names[symbol.st_name])) {
        wrappers[symbol.st_value + symbol.st_size] = symbol.st_value;
      }
    }
  }
  munmap(mapping, size);
  return wrappers;
}

const std::map<std::uintptr_t, std::uintptr_t>& Wrappers() {
  static const auto& wrappers = *new auto(ReadWrappers());
  return wrappers;
}

// Before main, so that every forked run inherits the work.
[[gnu::constructor]] void ReadModulesEarly() {
  Modules();
  Wrappers();
}

bool IsProgramsOwn(const void* pc) {
  const Module* const module = ModuleAt(pc);
  if (module == nullptr || module->name != kProgramModule) {
    return module == nullptr || !module->is_runtime;
  }
  const auto wrapper = Wrappers().lower_bound(NumberOf(pc) - module->base);
  return wrapper == Wrappers().end() || wrapper->second >= NumberOf(pc) - module->base;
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

void JoinHarnessMappings() {
  constexpr std::uintptr_t kPageMask = ~std::uintptr_t{4095};
  for (const Module& module : Modules()) {
    if (!module.name.starts_with("libabsl_") || module.data == 0) continue;
    const std::span<char> constant = Bytes(module.begin & kPageMask, module.data & kPageMask);
    const std::span<char> variable = Bytes(module.data & kPageMask, module.end);
    mprotect(constant.data(), constant.size(), PROT_READ | PROT_EXEC);
    mprotect(variable.data(), variable.size(), PROT_READ | PROT_WRITE);
  }
}

const Module* ModuleAt(const void* address) {
  const auto found = std::ranges::upper_bound(Modules(), NumberOf(address), {}, &Module::end);
  return found != Modules().end() && found->begin <= NumberOf(address) ? &*found : nullptr;
}

std::uint64_t StaticIdentity(const void* address) {
  const Module* const module = ModuleAt(address);
  return module != nullptr ? Mix(HashName(module->name), NumberOf(address) - module->base) : 0;
}

const void* ProgramsCall(const void* pc) {
  if (IsProgramsOwn(pc)) return pc;
  struct Walk {
    const void* pc;
    bool reached = false;
  } walk = {pc};
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* state) {
        Walk& so_far = *static_cast<Walk*>(state);
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses as integers.
        const void* const at = reinterpret_cast<const void*>(_Unwind_GetIP(frame));
        so_far.reached = so_far.reached || at == so_far.pc;
        if (!so_far.reached || at == nullptr || !IsProgramsOwn(at)) return _URC_NO_REASON;
        so_far.pc = at;
        return _URC_NORMAL_STOP;
      },
      &walk);
  return walk.pc;
}

std::string PlaceOfCall(const void* pc) {
  const Module* const module = ModuleAt(pc);
  if (module == nullptr) return "a library loaded by dlopen";
  return Concat(module->name, "+0x", absl::Hex(NumberOf(pc) - 1 - module->base));
}

}  // namespace detsim::internal::posix
