#ifndef DETSIM_RECORD_TRACER_H_
#define DETSIM_RECORD_TRACER_H_

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "detsim/internal/controls.h"
#include "detsim/internal/trace.pb.h"
#include "detsim/verdict.h"
#include "network/message.h"

namespace detsim::internal {

class World;
using proto::Event;

// For the trace hash.
inline std::uint64_t HashPayload(std::string_view bytes) {
  std::uint64_t hash = bytes.size();
  const auto absorb = [&hash](Uint128 block) {
    hash = Mix(static_cast<std::uint64_t>(block) ^ hash, static_cast<std::uint64_t>(block >> 64));
  };
  Uint128 block = 0;
  const std::size_t rest = bytes.size() % sizeof block;
  for (std::size_t at = 0; at < bytes.size() - rest; at += sizeof block) {
    std::memcpy(&block, &bytes[at], sizeof block);
    absorb(block);
  }
  if (rest == 0) return hash;
  // The last block is padded with zeros. A load of fixed size is far cheaper than another.
  if (bytes.size() > sizeof block) {
    std::memcpy(&block, &bytes[bytes.size() - sizeof block], sizeof block);
    block >>= 8 * (sizeof block - rest);
  } else {
    std::memcpy(&block, bytes.data(), rest);
  }
  absorb(block);
  return hash;
}

// Keeps the trace hash and, if there is a Recorder, puts the run into words for it.
class Tracer {
 public:
  Tracer(World& world, Recorder* recorder)
      : world_(world),
        recorder_(recorder),
        wants_events_(recorder != nullptr && recorder->WantsEvents()) {}

  bool recording() const { return recorder_ != nullptr; }
  bool wants_events() const { return wants_events_; }

  std::uint64_t hash() const { return hash_; }
  void Absorb(std::uint64_t a, std::uint64_t b) { hash_ = Mix(hash_ + a, b); }
  void Checkpoint(std::uint64_t step) { recorder_->OnCheckpoint(step, hash_); }

  // The key of a visit that other keys will descend from. `parent` is 0 for a node.
  std::uint64_t NamePath(std::uint64_t parent, Verb verb, std::string_view label,
                         std::uint64_t label_hash, std::uint32_t occurrence) {
    const std::uint64_t key = KeyOf(parent, SiteOf(verb, label_hash), occurrence);
    if (recording()) Remember(key, parent, verb, label, occurrence);
    return key;
  }

  // Both only while recording.
  void RecordDeviation(const Visit& visit, const NodeState& node, const Outcome& outcome,
                       std::string_view description);
  void RecordReorder(const TaskState& first, const TaskState& picked);

  // An event of the current task, if any. These do nothing unless events are wanted, but test that
  // first where their arguments cost something.
  void Note(Event::Kind kind, const NodeState* node, std::string_view label, std::string_view text,
            Location where);
  // An event of `task`, at the site where it stands.
  void NoteOf(const TaskState& task, Event::Kind kind, std::string_view text);
  void NoteMessage(Event::Kind kind, const Message& message, std::string_view label, Location where,
                   const TaskState* receiver = nullptr);
  void NoteSpawn(const TaskState& child, Location where);
  void NoteFailure(const Failure& failure, const TaskState* task);

 private:
  struct PathStep {
    std::uint64_t parent;
    std::string text;
  };

  void Remember(std::uint64_t key, std::uint64_t parent, Verb verb, std::string_view label,
                std::uint32_t occurrence);
  std::string PathText(std::uint64_t key) const;
  void Record(const Visit& visit, const NodeState& node, const Outcome& outcome,
              std::string_view description, const TaskState* other);
  Event NewEvent(Event::Kind kind, const NodeState* node, const TaskState* task,
                 std::string_view label, std::string_view text, Location where) const;

  World& world_;
  Recorder* const recorder_;
  const bool wants_events_;
  std::uint64_t hash_ = 0;
  absl::flat_hash_map<std::uint64_t, PathStep> paths_;
};

}  // namespace detsim::internal

#endif  // DETSIM_RECORD_TRACER_H_
