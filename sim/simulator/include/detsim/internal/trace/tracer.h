#ifndef DETSIM_INTERNAL_TRACE_TRACER_H_
#define DETSIM_INTERNAL_TRACE_TRACER_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "detsim/internal/controls.h"
#include "detsim/internal/keys.h"
#include "detsim/internal/trace.pb.h"
#include "detsim/internal/trace/names.h"
#include "detsim/text.h"

namespace detsim::internal {

using proto::Event;

// A task's arrival at a site: the Action that a Decider sees, and the words for it.
struct Visit : Action {
  Verb verb = Verb::kWait;
  std::uint32_t occurrence = 0;
  std::string_view label;
  Location where;
};

// A visit that no task makes, known by the earlier visit whose key is `parent`.
inline Visit VisitUnder(std::uint64_t parent, std::uint64_t role, Verb verb, const Label& label,
                        std::uint32_t occurrence) {
  const std::uint64_t site = SiteOf(verb, label.hash());
  return {{.key = KeyOf(parent, site, occurrence), .task = parent, .role = role, .site = site},
          verb,
          occurrence,
          label.text()};
}

// "'renew lease' (visit 3)".
std::string DescribeSite(const Visit& visit);

// For the trace hash.
inline std::uint64_t HashPayload(std::string_view bytes) {
  std::uint64_t hash = bytes.size();
  std::uint64_t words[2];
  const std::size_t rest = bytes.size() % sizeof words;
  for (std::size_t at = 0; at < bytes.size() - rest; at += sizeof words) {
    std::memcpy(words, &bytes[at], sizeof words);
    hash = Mix(words[0] ^ hash, words[1]);
  }
  if (rest == 0) return hash;
  // The last block is padded with zeros. A load of fixed size is far cheaper than another.
  Uint128 block = 0;
  if (bytes.size() > sizeof block) {
    std::memcpy(&block, &bytes[bytes.size() - sizeof block], sizeof block);
    block >>= 8 * (sizeof block - rest);
  } else {
    std::memcpy(&block, bytes.data(), rest);
  }
  return Mix(static_cast<std::uint64_t>(block) ^ hash, static_cast<std::uint64_t>(block >> 64));
}

// Keeps the trace hash, counts deviations, and passes the run on to the Recorder if there is one.
class Tracer {
 public:
  explicit Tracer(Recorder* recorder)
      : recorder_(recorder), wants_events_(recorder != nullptr && recorder->WantsEvents()) {}

  bool recording() const { return recorder_ != nullptr; }
  bool wants_events() const { return wants_events_; }

  std::uint64_t hash() const { return hash_; }
  void AddToHash(std::uint64_t a, std::uint64_t b) { hash_ = Mix(hash_ + a, b); }
  void Checkpoint(std::uint64_t step) { recorder_->OnCheckpoint(step, hash_); }

  // Lets later keys descend from the visit's.
  void Remember(const Visit& visit) {
    if (recording()) AddPath(visit);
  }
  // Remembers a visit that no task makes, and gives its key. `parent` is 0 for a node's life.
  std::uint64_t NamePath(std::uint64_t parent, Verb verb, std::string_view label,
                         std::uint64_t label_hash, std::uint32_t occurrence) {
    const std::uint64_t key = KeyOf(parent, SiteOf(verb, label_hash), occurrence);
    if (recording()) AddPath({{.key = key, .task = parent}, verb, occurrence, label});
    return key;
  }

  const PerKind<std::uint64_t>& deviations() const { return deviations_; }
  void CountDeviation(Kind kind) { ++deviations_[kind]; }

  const PerKind<std::uint64_t>& scripted_faults() const { return scripted_faults_; }
  // For a fault that the test itself begins, or with kPlain ends. Its words are `parts`, joined.
  template <class... Parts>
  void NoteScripted(Kind kind, std::int64_t time, const Parts&... parts) {
    if (kind != Kind::kPlain) ++scripted_faults_[kind];
    if (recording()) RecordScripted(kind, time, Concat(parts...));
  }

  // Only while recording. `other_task` is the path of the task that a reordering ran, or 0.
  // Gives the deviation's index.
  std::size_t Record(const Visit& visit, const Outcome& outcome, std::int64_t time,
                     std::string_view description, std::uint64_t other_task);
  void RecordLateEffect(std::size_t index, std::int64_t time) {
    recorder_->OnLateEffect(index, time);
  }
  // Only while recording. Gives the open-ended hold of this key its final length.
  void RecordShortened(std::uint64_t key, std::int64_t amount);
  // Only if events are wanted.
  void Record(const Event& event) { recorder_->OnEvent(event); }

 private:
  struct PathStep {
    std::uint64_t parent;
    std::string text;
  };

  struct RecordedHold {
    std::uint64_t index;
    proto::Deviation deviation;
  };

  void RecordScripted(Kind kind, std::int64_t time, std::string_view description);
  void AddPath(const Visit& visit);
  std::string PathText(std::uint64_t key) const;

  Recorder* const recorder_;
  const bool wants_events_;
  std::uint64_t hash_ = 0;
  PerKind<std::uint64_t> deviations_;
  PerKind<std::uint64_t> scripted_faults_;
  std::size_t recorded_ = 0;
  absl::flat_hash_map<std::uint64_t, RecordedHold> open_holds_;
  absl::flat_hash_map<std::uint64_t, PathStep> paths_;
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_TRACE_TRACER_H_
