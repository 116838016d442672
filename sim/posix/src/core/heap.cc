#include "core/heap.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/modules.h"
#include "core/thread.h"

namespace detsim::internal::posix {
namespace {

constexpr char kPoison = '\xdf';  // A pointer made of these is no valid address.
constexpr std::size_t kLargestHeldBlock = std::size_t{64} << 10;
constexpr std::size_t kMaxHeldBlocks = 4096;
constexpr std::size_t kMaxHeldBytes = std::size_t{8} << 20;

// Where glibc's heap begins, or null if the process has another allocator.
const char* const heap_start = [] {
  const Module* const module = ModuleAt(NextDefinition("free"));
  const bool is_glibcs = module != nullptr && module->name.starts_with("libc.so");
  return is_glibcs ? static_cast<const char*>(sbrk(0)) - mallinfo2().arena : nullptr;
}();

}  // namespace

std::uint64_t Heap::NumberWord(const void* word) {
  const auto [entry, is_new] = word_numbers_.try_emplace(word, words_);
  if (is_new) ++words_;
  return entry->second;
}

void Heap::ForgetWords(const void* address, std::size_t size) {
  word_numbers_.erase(word_numbers_.lower_bound(address),
                      word_numbers_.lower_bound(static_cast<const char*>(address) + size));
}

void Heap::HoldFreedBlocks() { holdable_from_ = heap_start; }

bool Heap::Hold(Thread& thread, void* block) {
  // The allocator has its own words for a pointer that is not a block's.
  if (!holds_freed_blocks() || NumberOf(block) % alignof(std::max_align_t) != 0 ||
      !Contains({holdable_from_, static_cast<const char*>(sbrk(0))}, block)) {
    return false;
  }
  const std::span bytes(static_cast<char*>(block), malloc_usable_size(block));
  if (bytes.empty() || bytes.size() > kLargestHeldBlock) return false;
  std::ranges::fill(bytes, kPoison);
  const void* const end = bytes.data() + bytes.size();
  freed_[end] = {bytes, thread.engine.tracer.recording()
                            ? Concat(" by ", FullNameOf(thread.engine.scheduler.actor()), " at ",
                                     PlaceOfCall(thread.Caller()))
                            : ""};
  oldest_first_.push(end);
  freed_bytes_ += bytes.size();
  while (freed_.size() > kMaxHeldBlocks || freed_bytes_ > kMaxHeldBytes) {
    const auto oldest = freed_.extract(oldest_first_.front());
    oldest_first_.pop();
    CheckUnchanged(thread, oldest.mapped());
    freed_bytes_ -= oldest.mapped().bytes.size();
    std::free(oldest.mapped().bytes.data());
  }
  return true;
}

const Heap::Freed* Heap::FreedAt(const void* address) const {
  const auto next = freed_.upper_bound(address);
  return next != freed_.end() && Contains(next->second.bytes, address) ? &next->second : nullptr;
}

void Heap::CheckUse(Thread& thread, const void* address) const {
  const Freed* const freed = FreedAt(address);
  if (freed == nullptr) return;
  thread.Fail(
      "use-after-free",
      Concat("'", thread.call.text(), "' by ", FullNameOf(thread.engine.scheduler.actor()), " at ",
             PlaceOf(thread.site().where), " uses memory that was freed", freed->by));
}

void Heap::CheckForWrites(Thread& thread) const {
  for (const auto& [end, freed] : freed_) CheckUnchanged(thread, freed);
}

// Where this is noticed says nothing of the write, so the failure has no place.
void Heap::CheckUnchanged(Thread& thread, const Freed& freed) {
  if (std::string_view(freed.bytes.data(), freed.bytes.size()).find_first_not_of(kPoison) ==
      std::string_view::npos)
    return;
  thread.Fail("use-after-free", Concat("memory was written to after it was freed", freed.by), "");
}

}  // namespace detsim::internal::posix
