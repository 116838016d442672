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
  const char* fresh = fresh_.data();
  for (std::span<char> rest : segments_) {
    while (!rest.empty()) {
      const std::size_t size = std::min(rest.size(), kPageBytes);
      unchanged_.push_back({rest.first(size), fresh});
      rest = rest.subspan(size);
      fresh += size;
    }
  }
}

void LibraryGlobals::Restore() { Use(outside_); }

void LibraryGlobals::Swap(Image& image) {
  std::erase_if(unchanged_, [this](const Piece& piece) {
    if (std::memcmp(piece.bytes.data(), piece.fresh, piece.bytes.size()) == 0) return false;
    changed_.push_back(piece);
    changed_bytes_ += piece.bytes.size();
    return true;
  });
  in_use_->resize(changed_bytes_);
  std::size_t offset = 0;
  for (const auto& [bytes, fresh] : changed_) {
    std::memcpy(in_use_->data() + offset, bytes.data(), bytes.size());
    std::memcpy(bytes.data(), offset < image.size() ? image.data() + offset : fresh, bytes.size());
    offset += bytes.size();
  }
  in_use_ = &image;
}

bool LibraryGlobals::Contains(const void* address) const {
  return std::ranges::any_of(segments_,
                             [&](std::span<char> it) { return posix::Contains(it, address); });
}

}  // namespace detsim::internal::posix
