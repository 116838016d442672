#ifndef DETSIM_POSIX_CORE_STACKS_H_
#define DETSIM_POSIX_CORE_STACKS_H_

#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include "core/address_space.h"

namespace detsim::internal::posix {

// The stacks on which a run's threads execute the program's code. The harness keeps to their tasks'
// own, so these hold nothing that depends on it.
class ProgramStacks {
 public:
  // Maps stacks for the first run of this process, and of each that is forked from it.
  static void MapAhead(std::size_t count, std::size_t bytes);

  explicit ProgramStacks(AddressSpace& space);
  ProgramStacks(const ProgramStacks&) = delete;
  ProgramStacks& operator=(const ProgramStacks&) = delete;
  ~ProgramStacks();

  // At least `bytes` long. Empty if there is no memory.
  std::span<char> Take(std::size_t bytes);
  // It stays readable, as with the C library's cache of stacks.
  void Give(std::span<char> stack) { free_[stack.size()].push_back(stack); }

  // Where a thread that overflows `stack` faults.
  static std::span<char> GuardOf(std::span<char> stack);

 private:
  AddressSpace& space_;
  std::vector<std::span<char>> all_;
  std::map<std::size_t, std::vector<std::span<char>>> free_;  // By size.
};

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_STACKS_H_
