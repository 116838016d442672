#ifndef DETSIM_TEST_PROPERTIES_H_
#define DETSIM_TEST_PROPERTIES_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "detsim/internal/process/shared.h"

namespace detsim::runner {

// Carries what runs give to RecordProperty from their processes to the one that reports.
class TestProperties {
 public:
  // After a run. What does not fit in kMaxBytes is left out.
  void Publish() const;
  // Records those of the latest run that had any.
  void RecordInThisProcess() const;

 private:
  static constexpr std::size_t kMaxBytes = 16'384;

  // A worker can be killed at any moment, so it writes a slot of its own and then names it.
  struct Memory {
    std::atomic<std::uint64_t> taken;
    std::atomic<std::uint64_t> latest;
    // Keys and values, each ended by a zero, up to an empty key.
    std::array<std::array<char, kMaxBytes>, 64> slots;
  };

  Shared<Memory> memory_;
};

}  // namespace detsim::runner

#endif  // DETSIM_TEST_PROPERTIES_H_
