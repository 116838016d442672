// Workloads from rapidcheck generators:
//
//   WorkloadGenerator<Cluster, Op>()
//       .Setup([](const Parameters&) { return ClusterGen(); })
//       .Add(3, [](const Cluster& cluster) { return PutGen(cluster); })
//       .Add(1, [](const Cluster& cluster) { return GetGen(cluster); })
//       .Length(1, 20)
//       .Build()
//
// `Cluster` and `Op` are protobuf messages. The shrinker removes operations, and moves the fields
// of both towards zero and empty, so let zero be the simplest value and reject what cannot run
// with Require.
//
// Inside rc::gen::exec, draw once per statement: compilers differ on `F(*a, *b)`.

#ifndef DETSIM_GENERATOR_H_
#define DETSIM_GENERATOR_H_

#include <rapidcheck.h>

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "detsim/internal/hash.h"
#include "detsim/internal/message_text.h"
#include "detsim/text.h"
#include "detsim/workload.h"

namespace detsim {

// In place of a setup message, for a workload that has only operations.
struct NoSetup {};

// `Model` is a reference model: the state that generators and preconditions see. It is constructed
// from the setup, and Apply advances it past each operation. By default it is the setup itself.
template <class SetupMessage, class Op, class Model = SetupMessage>
class WorkloadGenerator {
 public:
  WorkloadGenerator& Setup(std::function<rc::Gen<SetupMessage>(const Parameters&)> generator) {
    setup_ = std::move(generator);
    return *this;
  }

  // One kind of operation, drawn in proportion to `weight`.
  WorkloadGenerator& Add(std::uint32_t weight, std::function<rc::Gen<Op>(const Model&)> generator) {
    kinds_.push_back({weight, std::move(generator)});
    total_weight_ += weight;
    return *this;
  }
  // A template, because rc::Gen<Op> converts from anything, even the functions taken above.
  template <std::same_as<Op> Generated>
  WorkloadGenerator& Add(std::uint32_t weight, rc::Gen<Generated> generator) {
    return Add(weight, [generator](const Model&) { return generator; });
  }

  // How many operations to draw: uniformly from `least` to `most`, or to a parameter's value.
  // By default 1 to 20.
  WorkloadGenerator& Length(std::uint32_t least, std::uint32_t most) {
    least_ = least;
    most_ = [most](const Parameters&) { return most; };
    return *this;
  }
  WorkloadGenerator& Length(std::uint32_t least, std::string most_parameter) {
    least_ = least;
    most_ = [name = std::move(most_parameter)](const Parameters& parameters) {
      return static_cast<std::uint32_t>(parameters.Get(name));
    };
    return *this;
  }

  // Which setups can run. Generated ones must all pass.
  WorkloadGenerator& RequireSetup(std::function<bool(const SetupMessage&)> valid) {
    setup_valid_ = std::move(valid);
    return *this;
  }

  // An operation's precondition. Generated operations that fail it are drawn again.
  WorkloadGenerator& Require(std::function<bool(const Model&, const Op&)> precondition) {
    precondition_ = std::move(precondition);
    return *this;
  }

  WorkloadGenerator& Apply(std::function<void(Model&, const Op&)> apply) {
    apply_ = std::move(apply);
    return *this;
  }

  // How reports word an operation and the setup. By default, in protobuf's text format.
  WorkloadGenerator& Describe(std::function<std::string(const Op&)> describe) {
    describe_ = std::move(describe);
    return *this;
  }
  WorkloadGenerator& DescribeSetup(std::function<std::string(const SetupMessage&)> describe) {
    describe_setup_ = std::move(describe);
    return *this;
  }

  WorkloadSource Build() const {
    const auto self = std::make_shared<const WorkloadGenerator>(*this);
    return {.generate = std::bind_front(&WorkloadGenerator::Generate, self),
            .validate = std::bind_front(&WorkloadGenerator::Validate, self),
            .describe = std::bind_front(&WorkloadGenerator::DescribeMessage, self)};
  }

 private:
  static constexpr bool kHasSetup = !std::same_as<SetupMessage, NoSetup>;
  // Bounds the draws for one operation, so that a model with no way forward ends the list.
  static constexpr int kDrawsPerOperation = 50;

  struct OperationKind {
    std::uint32_t weight;
    std::function<rc::Gen<Op>(const Model&)> generator;
  };

  Workload Generate(std::uint64_t seed, const Parameters& parameters) const {
    auto next = [state = internal::Mix(seed, internal::HashName("workload"))]() mutable {
      return internal::Scramble(state += 0x9e3779b97f4a7c15);
    };
    const auto draw = [&](const auto& generator) {
      return generator(rc::Random(next()), rc::kNominalSize).value();
    };
    auto setup = std::make_shared<SetupMessage>();
    if (setup_) *setup = draw(setup_(parameters));
    Model model(*setup);
    Workload workload;
    if constexpr (kHasSetup) workload.setup = setup;
    if (total_weight_ == 0) return workload;

    const std::uint64_t most = most_(parameters);
    const std::uint64_t length =
        most <= least_ ? most : least_ + internal::ScaleBelow(next(), most - least_ + 1);
    for (int draws = 0; workload.operations.size() < length && draws < kDrawsPerOperation;) {
      Op op = draw(KindAt(internal::ScaleBelow(next(), total_weight_)).generator(model));
      ++draws;
      if (precondition_ && !precondition_(model, op)) continue;
      draws = 0;
      if (apply_) apply_(model, op);
      const auto id = static_cast<std::uint32_t>(workload.operations.size() + 1);
      workload.operations.push_back({id, std::make_shared<const Op>(std::move(op))});
    }
    return workload;
  }

  const OperationKind& KindAt(std::uint64_t ticket) const {
    for (const OperationKind& kind : kinds_) {
      if (ticket < kind.weight) return kind;
      ticket -= kind.weight;
    }
    return kinds_.back();
  }

  absl::Status Validate(const Workload& workload, const Parameters& /*parameters*/) const {
    if constexpr (kHasSetup) {
      const auto* setup = dynamic_cast<const SetupMessage*>(workload.setup.get());
      if (setup == nullptr) {
        return absl::InvalidArgumentError(
            Concat("the setup must be a ", SetupMessage::descriptor()->full_name()));
      }
      if (setup_valid_ && !setup_valid_(*setup)) {
        return absl::InvalidArgumentError(
            Concat("the scenario cannot run the setup {", internal::MessageText(*setup), "}"));
      }
      return ValidateOperations(*setup, workload.operations);
    } else {
      return ValidateOperations(NoSetup(), workload.operations);
    }
  }

  absl::Status ValidateOperations(const SetupMessage& setup,
                                  const std::vector<Operation>& operations) const {
    Model model(setup);
    for (const Operation& operation : operations) {
      const auto* op = dynamic_cast<const Op*>(operation.body.get());
      if (op == nullptr) {
        return absl::InvalidArgumentError(
            Concat("operation ", operation.id, " must be a ", Op::descriptor()->full_name()));
      }
      if (precondition_ && !precondition_(model, *op)) {
        return absl::InvalidArgumentError(Concat("operation ", operation.id, " {",
                                                 internal::MessageText(*op),
                                                 "} fails its precondition"));
      }
      if (apply_) apply_(model, *op);
    }
    return absl::OkStatus();
  }

  std::string DescribeMessage(const google::protobuf::Message& message) const {
    const auto* op = dynamic_cast<const Op*>(&message);
    if (op != nullptr && describe_) return describe_(*op);
    if constexpr (kHasSetup) {
      if (const auto* setup = dynamic_cast<const SetupMessage*>(&message)) {
        return describe_setup_ ? describe_setup_(*setup) : internal::MessageText(*setup);
      }
    }
    return op != nullptr ? internal::MessageText(*op) : "";
  }

  std::function<rc::Gen<SetupMessage>(const Parameters&)> setup_;
  std::vector<OperationKind> kinds_;
  std::uint64_t total_weight_ = 0;
  std::uint32_t least_ = 1;
  std::function<std::uint32_t(const Parameters&)> most_ = [](const Parameters&) { return 20U; };
  std::function<bool(const SetupMessage&)> setup_valid_;
  std::function<bool(const Model&, const Op&)> precondition_;
  std::function<void(Model&, const Op&)> apply_;
  std::function<std::string(const Op&)> describe_;
  std::function<std::string(const SetupMessage&)> describe_setup_;
};

}  // namespace detsim

#endif  // DETSIM_GENERATOR_H_
