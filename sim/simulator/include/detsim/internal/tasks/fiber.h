#ifndef DETSIM_INTERNAL_TASKS_FIBER_H_
#define DETSIM_INTERNAL_TASKS_FIBER_H_

#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <span>

// Weak, so that a library built without AddressSanitizer works in a program built with it.
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom,
                                                  std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_bottom,
                                                   std::size_t* old_size);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* address, std::size_t size);
}

namespace detsim::internal {

// Gives a context that, once resumed with a Fiber as its data, calls that fiber's Start.
void* MakeContext(void* stack_top, std::size_t stack_bytes);
// Resumes the context `to`. Once something resumes the caller, gives the context that it left.
void* JumpToContext(void* to, void* data) asm("detsim_jump_to_context");

inline bool UnderAddressSanitizer() { return &__sanitizer_start_switch_fiber != nullptr; }

// The per-thread state of the C and C++ runtimes that each fiber needs a copy of.
struct ThreadState {
  static ThreadState OfThisThread();

  void* exceptions;  // The ABI's __cxa_eh_globals: the caught exceptions and the uncaught count.
  int* error_number;
};

// A stack and the place where execution left it. Without a stack, it stands for the thread itself.
class Fiber {
 public:
  using Entry = void (*)(void* argument);

  Fiber() = default;
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber() { Unmap(); }

  // How many fibers can have stacks at once on this kernel.
  static std::size_t Limit();

  // Makes the next switch to this fiber call `entry`, which must never return. Keeps the stack if
  // it has that size already. False if there is no memory for one.
  bool Prepare(std::size_t stack_bytes, Entry entry, void* argument);

  // Forgets the frames on the stack, which must not be the running one.
  void Discard() {
    if (UnderAddressSanitizer()) [[unlikely]]
      DiscardSanitizerState();
  }

  // Starts to load the frames that a switch to this fiber returns through.
  void Prefetch() const {
    for (const int offset : {0, 64, 128}) __builtin_prefetch(static_cast<char*>(context_) + offset);
  }

  // Leaves this fiber, which must be running, and returns when it is next switched to.
  [[gnu::always_inline]] void SwitchTo(Fiber& next, const ThreadState& thread) {
    std::memcpy(static_cast<void*>(exceptions_), thread.exceptions, sizeof exceptions_);
    std::memcpy(thread.exceptions, static_cast<void*>(next.exceptions_), sizeof exceptions_);
    error_number_ = *thread.error_number;
    *thread.error_number = next.error_number_;
    if (UnderAddressSanitizer()) [[unlikely]] {
      __sanitizer_start_switch_fiber(&fake_stack_, next.bottom_, next.size_);
    }
    next.came_from_ = this;
    Arrive(JumpToContext(next.context_, &next));
  }

  // For a second stack that its code runs on, until the next Prepare.
  void AddGuard(std::span<const char> guard) { added_guard_ = guard; }
  bool GuardContains(const void* address) const;

  // The first call on the fiber's stack. `left_at` is the context that was left for it.
  [[noreturn]] void Start(void* left_at);

 private:
  void Arrive(void* left_at) {
    came_from_->context_ = left_at;
    if (UnderAddressSanitizer()) [[unlikely]] {
      __sanitizer_finish_switch_fiber(fake_stack_, &came_from_->bottom_, &came_from_->size_);
      fake_stack_ = nullptr;
    }
  }
  bool Map(std::size_t stack_bytes);
  void Unmap();
  void DiscardSanitizerState();

  void* context_ = nullptr;
  Fiber* came_from_ = nullptr;
  void* exceptions_[2] = {};
  int error_number_ = 0;
  Entry entry_ = nullptr;
  void* argument_ = nullptr;
  char* mapping_ = nullptr;  // The guard, then the stack.
  const void* bottom_ = nullptr;
  std::size_t size_ = 0;
  void* fake_stack_ = nullptr;
  std::span<const char> added_guard_;
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_TASKS_FIBER_H_
