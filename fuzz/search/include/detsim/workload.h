#ifndef DETSIM_WORKLOAD_H_
#define DETSIM_WORKLOAD_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "detsim/parameters.h"

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace detsim {
namespace internal {

[[noreturn]] void ThrowWrongType(const char* what, const google::protobuf::Message* message,
                                 const google::protobuf::Message& wanted);

template <class Wanted>
const Wanted& MessageAs(const char* what, const google::protobuf::Message* message) {
  if (const auto* typed = dynamic_cast<const Wanted*>(message)) return *typed;
  ThrowWrongType(what, message, Wanted::default_instance());
}

}  // namespace internal

// One thing that a run's clients do.
struct Operation {
  // Stays the same when other operations are removed. Name the task that performs the operation
  // after it, so that the faults which struck that task stay with it while a failure is shrunk.
  std::uint32_t id = 0;
  std::shared_ptr<const google::protobuf::Message> body;

  // Throws std::logic_error if the body is of another type.
  template <class Body>
  const Body& As() const {
    return internal::MessageAs<Body>("the operation", body.get());
  }
};

// Everything about a run that is settled before it starts. It is stored in replay files.
struct Workload {
  // The cluster's shape, timer phases and the like. Null if the scenario has none.
  std::shared_ptr<const google::protobuf::Message> setup = {};
  std::vector<Operation> operations = {};

  // Throws std::logic_error if there is no setup of this type.
  template <class Setup>
  const Setup& SetupAs() const {
    return internal::MessageAs<Setup>("the setup", setup.get());
  }
};

// Where a scenario's workloads come from. Build one with WorkloadGenerator, in generator.h.
// The default gives every run the empty workload.
struct WorkloadSource {
  // A pure function of its arguments.
  std::function<Workload(std::uint64_t seed, const Parameters&)> generate = {};

  // Whether the scenario can run a workload that the shrinker or a user has edited, and if not,
  // why. It covers the messages' types.
  std::function<absl::Status(const Workload&, const Parameters&)> validate = {};

  // The setup or an operation in the system's own words. Optional.
  std::function<std::string(const google::protobuf::Message&)> describe = {};
};

}  // namespace detsim

#endif  // DETSIM_WORKLOAD_H_
