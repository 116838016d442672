// Keeps the harness from an allocator that the program under `exec` has brought. The loader binds
// every library to the executable's malloc, and to the first operator new that it finds, so the
// bindings of the libraries that the harness runs on are changed here.

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include <array>
#include <span>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "calls/allocator.h"
#include "core/arena.h"
#include "core/boundary.h"
#include "core/globals.h"
#include "core/modules.h"
#include "core/next_definition.h"

namespace detsim::internal::posix {
namespace {

// Each takes at most three integers or pointers.
using AllocatorFunction = void* (*)(void*, void*, void*);

constexpr std::array kAllocatorFunctions = {
    // These two must know the block, so they go by whose it is, whoever calls.
    "realloc", "malloc_usable_size",
    // The rest of the C library's.
    "malloc", "calloc", "free", "memalign", "aligned_alloc", "posix_memalign",
    // new and new[].
    "_Znwm", "_Znam", "_ZnwmRKSt9nothrow_t", "_ZnamRKSt9nothrow_t", "_ZnwmSt11align_val_t",
    "_ZnamSt11align_val_t", "_ZnwmSt11align_val_tRKSt9nothrow_t",
    "_ZnamSt11align_val_tRKSt9nothrow_t",
    // delete and delete[].
    "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm", "_ZdlPvRKSt9nothrow_t", "_ZdaPvRKSt9nothrow_t",
    "_ZdlPvSt11align_val_t", "_ZdaPvSt11align_val_t", "_ZdlPvmSt11align_val_t",
    "_ZdaPvmSt11align_val_t"};
constexpr std::size_t kFunctionsThatGoByBlock = 2;

struct Definitions {
  AllocatorFunction programs;
  AllocatorFunction harnesss;
};
constinit std::array<Definitions, kAllocatorFunctions.size()> allocator_definitions = {};

template <std::size_t kIndex>
void* CallForEitherSide(void* first, void* second, void* third) {
  const bool is_harnesss =
      Arena::At(first) == &Arena::OfHarness() ||
      (current_thread == nullptr && (kIndex >= kFunctionsThatGoByBlock || first == nullptr));
  const Definitions& both = allocator_definitions[kIndex];
  return (is_harnesss ? both.harnesss : both.programs)(first, second, third);
}

template <std::size_t... kIndexes>
constexpr auto CallsForEitherSide(std::index_sequence<kIndexes...> /*indexes*/) {
  return std::array{&CallForEitherSide<kIndexes>...};
}

void* DefinitionBeside(const void* address_in_library, const char* name) {
  Dl_info library = {};
  dladdr(address_in_library, &library);
  return dlsym(dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD), name);
}

// An executable that is not position-independent has a stub for each function whose address it
// takes.
bool IsOnlyAStub(const void* function) {
  Dl_info unused = {};
  void* symbol = nullptr;
  return dladdr1(function, &unused, &symbol, RTLD_DL_SYMENT) == 0 || symbol == nullptr ||
         static_cast<const Elf64_Sym*>(symbol)->st_shndx == SHN_UNDEF;
}

bool IsOfHarness(const Module& module) {
  return module.name != kProgramModule && LibraryGlobals::IsShared(module);
}

using Rebinding = absl::FunctionRef<const void*(const Module& module, const void* bound)>;

void RebindWords(const Module& module, std::span<char> bytes, Rebinding rebinding) {
  const std::uintptr_t end = NumberOf(bytes.data()) + bytes.size();
  for (std::uintptr_t at = RoundUp(NumberOf(bytes.data()), sizeof at); at + sizeof at <= end;
       at += sizeof at) {
    const void*& word = *reinterpret_cast<const void**>(AtAddress(at));
    if (const void* const other = word != nullptr ? rebinding(module, word) : nullptr) word = other;
  }
}

// `rebinding` gives null for a word that is to stay. It sees all words, because the loader keeps
// its own pointers to malloc outside any table. `exec` has had all symbols bound at the start.
void RebindHarness(Rebinding rebinding) {
  const auto page_of = [](const char* address) { return NumberOf(address) & ~(kPageBytes - 1); };
  for (const Module& module : Modules()) {
    if (!IsOfHarness(module)) continue;
    const std::uintptr_t begin = page_of(module.relocated.data());
    const std::size_t size = page_of(module.relocated.data() + module.relocated.size()) - begin;
    mprotect(AtAddress(begin), size, PROT_READ | PROT_WRITE);
    RebindWords(module, module.relocated, rebinding);
    mprotect(AtAddress(begin), size, PROT_READ);
    for (const std::span<char> segment : module.globals) RebindWords(module, segment, rebinding);
  }
}

// A copy of a function of the standard library, in the executable or in one of the program's
// libraries, calls the program's allocator.
const void* LibrarysOwnCopy(const Module& module, const void* bound) {
  const Module* const owner = ModuleAt(bound);
  Dl_info symbol = {};
  if (owner == nullptr || IsOfHarness(*owner) || !Contains(owner->code, bound) ||
      dladdr(bound, &symbol) == 0 || symbol.dli_saddr != bound) {
    return nullptr;
  }
  const std::string_view name = symbol.dli_sname;
  const bool is_standard =
      name.starts_with("_ZNS") || name.starts_with("_ZNKS") || name.starts_with("_ZSt");
  return is_standard ? DefinitionBeside(module.code.data(), symbol.dli_sname) : nullptr;
}

}  // namespace

void LeaveAllocatorToProgram() {
  constexpr auto kCalls =
      CallsForEitherSide(std::make_index_sequence<kAllocatorFunctions.size()>());
  const void* const in_cxx_library = Next<"__cxa_throw">::Get();
  bool is_any_replaced = false;
  for (std::size_t i = 0; i < kCalls.size(); ++i) {
    const char* const name = kAllocatorFunctions[i];
    void* const bound = dlsym(RTLD_DEFAULT, name);
    void* const usual =
        DefinitionBeside(*name == '_' ? in_cxx_library : &allocator_definitions, name);
    if (bound == usual || IsOnlyAStub(bound)) continue;
    is_any_replaced = true;
    RebindHarness([&](const Module& /*module*/, const void* word) {
      return word == bound ? reinterpret_cast<const void*>(kCalls[i]) : nullptr;
    });
    allocator_definitions[i] = {reinterpret_cast<AllocatorFunction>(bound),
                                reinterpret_cast<AllocatorFunction>(usual)};
  }
  if (is_any_replaced) RebindHarness(LibrarysOwnCopy);
  dlerror();
  LetThreadsKeepAllocator(/*harness_needs_arena=*/is_any_replaced);
}

}  // namespace detsim::internal::posix
