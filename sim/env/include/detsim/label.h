#ifndef DETSIM_LABEL_H_
#define DETSIM_LABEL_H_

#include <cstdint>
#include <source_location>
#include <string_view>

#include "detsim/internal/hash.h"

namespace detsim {

// Where a call stands in the source. It appears in traces and failures, and never affects a run.
using Location = std::source_location;

// Names a place where something can go differently: a send, a wait, a choice.
//
// A replay file refers to "the 3rd send labelled X in task Y", so a label that says what the call
// is for ("renew lease", not "write") keeps replays valid while the code around it changes. Faults
// are spread evenly over labels, so take them from a small set: no ids or counters.
class Label {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): a literal is the usual way to write a label.
  consteval Label(const char* literal) : text_(literal), hash_(internal::HashName(text_)) {}

  // A label computed at run time. Each distinct text is kept until the process ends.
  static Label Intern(std::string_view text);

  constexpr std::string_view text() const { return text_; }
  constexpr std::uint64_t hash() const { return hash_; }

  friend constexpr bool operator==(const Label& a, const Label& b) { return a.hash_ == b.hash_; }

 private:
  Label(std::string_view text, std::uint64_t hash) : text_(text), hash_(hash) {}

  std::string_view text_;
  std::uint64_t hash_;
};

// Identifies a thing that operations contend for, such as a row or a file. A search that knows
// which operations share an object can aim at reordering just those. 0 means unknown.
using ObjectId = std::uint64_t;

constexpr ObjectId ObjectNamed(std::string_view name, ObjectId within = 0) {
  return internal::Mix(within, internal::HashName(name));
}

}  // namespace detsim

#endif  // DETSIM_LABEL_H_
