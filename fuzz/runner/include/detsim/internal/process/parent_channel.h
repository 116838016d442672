// The way between a child process and its parent. It is shared memory, so that sending takes no
// system call, the parent gets a frame even if the child is killed the next moment, and a run that
// closes all descriptors does no harm.

#ifndef DETSIM_INTERNAL_PROCESS_PARENT_CHANNEL_H_
#define DETSIM_INTERNAL_PROCESS_PARENT_CHANNEL_H_

#include <google/protobuf/message_lite.h>
#include <semaphore.h>
#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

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
  kShortening,  // The index of the deviation that the next kDeviation replaces.
  kScripted,    // proto::Deviation: a fault that the test made itself.
  kLateEffect,  // The index of a deviation, and when it took effect.
  kCheckpoint,  // A step and a hash.
  kEvent,       // proto::Event
  kUnused,      // The index of a deviation.
};

// A frame is its payload's size, its kind and its payload.
inline constexpr std::size_t kFrameHeaderSize = sizeof(std::uint32_t) + sizeof(Frame);

// What the parent asks of a worker.
struct Batch {
  std::uint64_t begin = 0;  // A position among the seeds.
  std::uint64_t count = 0;
  std::uint64_t corpus_entry = 0;  // For a recheck.
};

// The shared memory, with the parent's methods.
struct Mailbox {
  void Open();
  void Assign(const Batch& next);
  // The child exits when it next awaits a batch.
  void Dismiss();
  // Appends the bytes that have come since the last call.
  void TakeInto(std::string& bytes);

  std::atomic<std::uint64_t> written;  // Bytes, ever. `ring` holds the latest.
  std::atomic<std::uint64_t> taken;
  sem_t room_made;
  sem_t assigned;
  std::atomic<bool> dismissed;
  Batch batch;
  std::array<char, std::size_t{256} * 1024> ring;
};

// The child's end.
class ParentChannel {
 public:
  // A byte on the socket `doorbell` wakes the parent. `waiting` is true while the parent is slow.
  ParentChannel(Mailbox& mailbox, int doorbell, std::atomic<bool>& waiting);

  void Send(Frame kind, std::string_view payload);
  void Send(Frame kind, const google::protobuf::MessageLite& message);
  void SendNumbers(Frame kind, std::span<const std::uint64_t> numbers);

  // Otherwise the parent looks only now and then.
  void WakeParent() const;

  Batch AwaitBatch();

 private:
  void Append(std::string_view bytes);
  std::size_t Room() const;

  Mailbox& mailbox_;
  int doorbell_;
  ino_t doorbell_inode_;
  std::atomic<bool>& waiting_;
  std::string scratch_;
};

// The `index`th of the numbers in a frame, or 0.
std::uint64_t NumberIn(std::string_view payload, std::size_t index = 0);
bool ParseFrame(std::string_view payload, google::protobuf::MessageLite& message);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_PROCESS_PARENT_CHANNEL_H_
