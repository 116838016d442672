#include "core/heap.h"

#include <algorithm>
#include <string_view>

#include "core/modules.h"
#include "core/thread.h"

namespace detsim::internal::posix {
namespace {

constexpr char kPoison = '\xdf';  // A pointer made of these is no valid address.
constexpr std::size_t kLargestHeldBlock = std::size_t{64} << 10;
constexpr std::size_t kMaxHeldBlocks = 4096;
constexpr std::size_t kMaxHeldBytes = std::size_t{8} << 20;

Arena* NodesArenaAt(const void* address) {
  Arena* const arena = Arena::At(address);
  return arena != nullptr && arena->is_a_nodes() ? arena : nullptr;
}

std::string DescribeHeapCall(Thread& thread) {
  return Concat("'", thread.call.text(), "' by ", FullNameOf(thread.engine.scheduler.actor()),
                " at ", PlaceOf(thread.site().where));
}

bool DecideOnReuse(Thread& thread) {
  const Visit visit = thread.engine.scheduler.actor().PassBy(Verb::kChoose, "heap", {});
  const auto describe = [&](const Outcome& /*outcome*/) {
    return Concat("reused  the addresses that ", thread.node.name, " frees, at once");
  };
  return thread.engine.injector.Decide(visit, thread.node, SetOf(Kind::kReuse), {}, describe)
             .kind == Kind::kReuse;
}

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

void Heap::ForgetBlock(Thread& thread, void* block, std::size_t size) {
  if (thread.process.races != nullptr) thread.process.races->OnFree(thread, block, size);
  ForgetWords(block, size);
}

void Heap::BeginProcess(Thread& thread) {
  const bool reuses = checks_ && DecideOnReuse(thread);
  for (const bool for_c_library : {false, true}) {
    Arena& arena = Arena::OfNode(kind_, thread.node.index, for_c_library);
    arena.StartAfresh();
    quarantines_[&arena] = {.is_skipped = reuses};
  }
}

void* Heap::Allocate(Thread& thread, std::size_t size, std::size_t alignment, bool zeroed,
                     const void* pc) {
  return Arena::OfNode(kind_, thread.node.index, IsInCLibrary(pc))
      .Allocate(size, alignment, zeroed);
}

Arena::Block* Heap::LiveBlockAt(Thread& thread, void* block) const {
  const Arena* const arena = NodesArenaAt(block);
  Arena::Block* const found = arena != nullptr ? arena->Find(block) : nullptr;
  if (arena != nullptr ? found == nullptr || found->begin != block
                       : ModuleAt(block) != nullptr || Contains(thread.stack, block)) {
    thread.Fail("invalid-free",
                Concat(DescribeHeapCall(thread), " is given a pointer that malloc did not return"));
  }
  if (found == nullptr) return nullptr;
  if (found->is_freed) FailOnUse(thread, found, block);
  if (checks_ && !found->HasIntactRedZone()) {
    thread.Fail("heap-overflow", Concat(DescribeHeapCall(thread), " finds that a block of ",
                                        found->size, " bytes was written to beyond its end"));
  }
  return found;
}

bool Heap::ResizeInPlace(Thread& thread, void* block, std::size_t size) {
  Arena::Block* const found = LiveBlockAt(thread, block);
  return found != nullptr && Arena::At(block)->Resize(*found, size);
}

void Heap::Free(Thread& thread, void* block) {
  Arena::Block* const found = LiveBlockAt(thread, block);
  if (found == nullptr) return;
  ForgetBlock(thread, block, found->size);
  if (thread.engine.tracer.recording() && checks_) {
    freed_by_[found] = Concat(" by ", FullNameOf(thread.engine.scheduler.actor()), " at ",
                              PlaceOfCall(thread.Caller()));
  }
  Arena& arena = *Arena::At(block);
  if (checks_ && found->size <= kLargestHeldBlock && !quarantines_[&arena].is_skipped) {
    Hold(thread, arena, *found);
  } else {
    arena.Free(*found);
  }
}

void Heap::Hold(Thread& thread, Arena& arena, Arena::Block& block) {
  Quarantine& held = quarantines_[&arena];
  std::ranges::fill(block.bytes(), kPoison);
  block.is_freed = true;
  held.blocks.push_back(&block);
  held.bytes += block.size;
  while (held.blocks.size() > kMaxHeldBlocks || held.bytes > kMaxHeldBytes) {
    Arena::Block& oldest = *held.blocks.front();
    held.blocks.pop_front();
    CheckUnchanged(thread, oldest);
    held.bytes -= oldest.size;
    arena.Free(oldest);
  }
}

bool Heap::IsFreed(const void* address) const {
  const Arena* const arena = checks_ ? NodesArenaAt(address) : nullptr;
  if (arena == nullptr) return false;
  const Arena::Block* const block = arena->Find(address);
  return block == nullptr || block->is_freed || !Contains(block->bytes(), address);
}

void Heap::CheckUse(Thread& thread, const void* address) const {
  if (IsFreed(address)) FailOnUse(thread, Arena::At(address)->Find(address), address);
}

void Heap::FailOnUse(Thread& thread, const Arena::Block* block, const void* address) const {
  if (block != nullptr && block->is_freed &&
      (address == block->begin || Contains(block->bytes(), address))) {
    thread.Fail("use-after-free",
                Concat(DescribeHeapCall(thread), " uses memory that was freed", FreedBy(*block)));
  }
  thread.Fail(
      "heap-overflow",
      Concat(DescribeHeapCall(thread), " uses memory outside any block",
             block == nullptr ? ""
                              : Concat(": byte ", NumberOf(address) - NumberOf(block->begin),
                                       " of one that has ", block->size)));
}

void Heap::CheckForWrites(Thread& thread) const {
  for (const auto& [arena, held] : quarantines_) {
    for (const Arena::Block* const block : held.blocks) CheckUnchanged(thread, *block);
  }
}

// Where this is noticed says nothing of the write, so the failure has no place.
void Heap::CheckUnchanged(Thread& thread, const Arena::Block& block) const {
  if (std::string_view(block.begin, block.size).find_first_not_of(kPoison) ==
      std::string_view::npos) {
    return;
  }
  thread.Fail("use-after-free", Concat("memory was written to after it was freed", FreedBy(block)),
              "");
}

std::string Heap::FreedBy(const Arena::Block& block) const {
  const auto found = freed_by_.find(&block);
  return found != freed_by_.end() ? found->second : "";
}

}  // namespace detsim::internal::posix
