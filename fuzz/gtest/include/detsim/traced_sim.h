// A Sim for stories, which can show what happened.
//
//   detsim::TracedSim sim;
//   ...
//   if (sim.Run().failure) sim.PrintTrace(std::cout);

#ifndef DETSIM_TRACED_SIM_H_
#define DETSIM_TRACED_SIM_H_

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "detsim/sim.h"

namespace detsim {
namespace internal {

class StoryRecorder;

// A base, so that it is made before the Sim and outlives it.
struct HasStoryRecorder {
  HasStoryRecorder();
  ~HasStoryRecorder();

  std::unique_ptr<StoryRecorder> story_recorder;
};

}  // namespace internal

// Runs just as a Sim that is made with the same arguments, but slower. Of a long run it keeps what
// a page has room for. Its own methods show the run so far, and are not for tasks or callbacks.
class TracedSim : private internal::HasStoryRecorder, public Sim {
 public:
  TracedSim();
  explicit TracedSim(std::uint64_t noise_seed);

  // As `detsim replay --trace` does.
  void PrintTrace(std::ostream& out) const;
  // As `detsim report` does. It makes the file's folder if need be.
  absl::Status WritePage(const std::string& path);
};

}  // namespace detsim

#endif  // DETSIM_TRACED_SIM_H_
