// The way from a child process to its parent.

#ifndef DETSIM_PROCESS_UPLINK_H_
#define DETSIM_PROCESS_UPLINK_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace google::protobuf {
class MessageLite;
}  // namespace google::protobuf

namespace detsim::runner {

// What a frame holds.
enum class Frame : std::uint8_t {
  kError,       // Text: why the child cannot go on, which is not a finding.
  kOutcome,     // proto::RunOutcome
  kTally,       // proto::Tally
  kSometimes,   // Text: the name of the next sometimes-check that a worker counts.
  kBatchDone,   // Empty, or one byte if the worker has ended.
  kPlan,        // proto::ReplayFile, with only its workload and noise.
  kDeviation,   // proto::Deviation
  kCheckpoint,  // A step and a hash.
  kEvent,       // proto::Event
  kUnused,      // The index of a deviation.
};

// A frame is its payload's size, its kind and its payload.
inline constexpr std::size_t kFrameHeaderSize = sizeof(std::uint32_t) + sizeof(Frame);

// Frames wait here, in shared memory, on their way to the socket. So sending one takes no system
// call, and yet the parent gets it even if the child is killed the next moment.
struct Outbox {
  std::atomic<std::uint64_t> written;  // Bytes, ever. `ring` holds the latest.
  std::array<char, std::size_t{64} * 1024> ring;
};

// The child's end. If the parent is gone, its methods end the process.
class Uplink {
 public:
  Uplink(int socket, Outbox& outbox) : socket_(socket), outbox_(outbox) {}

  void Send(Frame kind, std::string_view payload);
  void Send(Frame kind, const google::protobuf::MessageLite& message);
  void SendNumbers(Frame kind, std::span<const std::uint64_t> numbers);

  // Lets the parent see what was sent while the child lives.
  void Flush();

  // Waits for what the parent passes to Child::Tell.
  void Receive(std::span<std::uint64_t> numbers) const;

 private:
  void Append(std::string_view bytes);

  int socket_;
  Outbox& outbox_;
  std::uint64_t flushed_ = 0;
  std::string scratch_;
};

// The `index`th of the numbers in a frame, or 0.
std::uint64_t NumberIn(std::string_view payload, std::size_t index = 0);
bool ParseFrame(std::string_view payload, google::protobuf::MessageLite& message);

}  // namespace detsim::runner

#endif  // DETSIM_PROCESS_UPLINK_H_
