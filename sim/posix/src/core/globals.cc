#include "core/globals.h"

#include <algorithm>
#include <cstring>

#include "core/arena.h"

namespace detsim::internal::posix {
namespace {

constexpr const char* kSharedModules[] = {
    "program",       "linux-vdso", "libm.so",          "libpthread", "libdl.so", "librt.so",
    "libunwind",     "libabsl_",   "libprotobuf",      "libgtest",   "libgmock", "libz.so",
    "librapidcheck", "libutf8_",   "libboost_context", "libdw.so",   "libelf.so"};

}  // namespace

bool LibraryGlobals::IsShared(const Module& module) {
  return module.is_runtime || &module == ModuleAt(kSharedModules[0]) ||
         std::ranges::any_of(kSharedModules,
                             [&](const char* name) { return module.name.starts_with(name); });
}

void LibraryGlobals::Separate() {
  for (const Module& module : Modules()) {
    if (IsShared(module)) continue;
    segments_.insert(segments_.end(), module.globals.begin(), module.globals.end());
  }
  if (!Arena::OfConstructors().used().empty()) segments_.push_back(Arena::OfConstructors().used());
  for (const std::span<char> segment : segments_) fresh_.append(segment.data(), segment.size());
  outside_ = fresh_;
}

void LibraryGlobals::Restore() { Use(outside_); }

void LibraryGlobals::Swap(Image& image) {
  std::size_t offset = 0;
  for (const std::span<char> segment : segments_) {
    std::memcpy(in_use_->data() + offset, segment.data(), segment.size());
    std::memcpy(segment.data(), image.data() + offset, segment.size());
    offset += segment.size();
  }
  in_use_ = &image;
}

bool LibraryGlobals::Contains(const void* address) const {
  return std::ranges::any_of(segments_,
                             [&](std::span<char> it) { return posix::Contains(it, address); });
}

}  // namespace detsim::internal::posix
