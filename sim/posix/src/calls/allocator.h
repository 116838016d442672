#ifndef DETSIM_POSIX_CALLS_ALLOCATOR_H_
#define DETSIM_POSIX_CALLS_ALLOCATOR_H_

namespace detsim::internal::posix {

// Who is allocating when no simulated thread is.
enum class OutsideCaller {
  kHarness,
  kConstructorsForProgram,  // The libraries of the one program that `exec` runs.
  kConstructorsForNodes,    // Libraries of which each node is to have its own copy.
};
void SetOutsideCaller(OutsideCaller caller);

// For `exec`. If the program has a malloc or an operator new of its own, its threads keep them, and
// the harness and the libraries that it runs on no longer call them.
void LeaveAllocatorToProgram();
// The part of that for the calls that reach this layer's malloc.
void LetThreadsKeepAllocator(bool harness_needs_arena);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_ALLOCATOR_H_
