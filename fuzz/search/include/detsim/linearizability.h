// Checks that a system behaved as if each operation took effect at one instant between its call and
// its return.
//
//   auto& history = sim.Make<History<KeyValueModel<>>>();
//   ...
//   const auto call = history.Call("client-1", KeyValueModel<>::Write("k", "v"));
//   if (store.Put("k", "v").ok()) history.Return(call, {});   // Otherwise the outcome is unknown.
//   ...
//   const Linearizability result = history.Check();
//
// A model is any type of this shape:
//
//   struct Model {
//     using State = ...;    // Copyable, with operator<. It starts value-initialized.
//     using Input = ...;
//     using Output = ...;
//     // Applies `input`. False if it could not have given `output`, which is null if unknown.
//     bool Step(State& state, const Input& input, const Output* output) const;
//     std::string Describe(const Input& input, const Output* output) const;
//     // Optional. Operations with different keys are independent, and each key has its own State.
//     std::string Key(const Input& input) const;
//   };

#ifndef DETSIM_LINEARIZABILITY_H_
#define DETSIM_LINEARIZABILITY_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "detsim/text.h"

namespace detsim {

struct Linearizability {
  enum Answer { kYes, kNo, kUnknown };

  // INTERNAL for kNo and RESOURCE_EXHAUSTED for kUnknown, with the explanation.
  absl::Status status() const;

  Answer answer = kYes;
  std::string explanation;
  // For kNo, calls whose results no order explains, whichever of the other calls took effect.
  // None of them can be left out, unless the budget ran out while they were being narrowed down.
  std::vector<std::size_t> offending;
};

namespace internal {

// Where the calling thread's run stands, for reports. Outside a simulation, `step` is 0.
struct RunMoment {
  static RunMoment Now();

  std::uint64_t step = 0;
  std::int64_t time_ns = 0;
};

// A call, with the history's own clock readings. `returned` is 0 if the outcome is unknown.
struct CallSpan {
  std::size_t id;
  std::uint64_t called;
  std::uint64_t returned;
  RunMoment called_at = {};
  RunMoment returned_at = {};
};

// A model whose states are numbers, of which 0 is the first. `step` gives none for a wrong output.
struct NumberedModel {
  absl::FunctionRef<std::optional<std::uint32_t>(std::uint32_t state, std::size_t id, bool output)>
      step;
  absl::FunctionRef<std::string(std::size_t id)> describe;
};

Linearizability CheckCalls(const std::vector<std::vector<CallSpan>>& by_key,
                           const NumberedModel& model, std::uint64_t budget);

}  // namespace internal

// Records calls in the order they are reported. Any task or thread may use it, and it never blocks.
template <class Model>
class History {
 public:
  using Input = typename Model::Input;
  using Output = typename Model::Output;

  explicit History(Model model = {}) : model_(std::move(model)) {}

  // Call this before the operation starts. Calls are numbered from 0. One that is neither returned
  // nor discarded may take effect at any later time, or never.
  std::size_t Call(std::string_view client, Input input) {
    const std::lock_guard lock(mutex_);
    calls_.push_back({.client = std::string(client),
                      .input = std::move(input),
                      .called = ++clock_,
                      .called_at = internal::RunMoment::Now()});
    return calls_.size() - 1;
  }

  // Both throw std::logic_error unless the call is open.
  void Return(std::size_t call, Output output) {
    const std::lock_guard lock(mutex_);
    Record& record = Open(call);
    record.output = std::move(output);
    record.returned = ++clock_;
    record.returned_at = internal::RunMoment::Now();
  }
  // The operation is known to have had no effect.
  void Discard(std::size_t call) {
    const std::lock_guard lock(mutex_);
    Open(call).discarded = true;
  }

  // It may spend `budget` applications of the model on deciding, and as many on narrowing down. A
  // million take about a tenth of a second and 30 MB.
  Linearizability Check(std::uint64_t budget = 1'000'000) const {
    const std::lock_guard lock(mutex_);
    using State = typename Model::State;
    std::map<State, std::uint32_t> numbers = {{State{}, 0}};
    std::vector<const State*> states = {&numbers.begin()->first};
    const auto step = [&](std::uint32_t from, std::size_t id,
                          bool with_output) -> std::optional<std::uint32_t> {
      State state = *states[from];
      const Record& call = calls_[id];
      if (!model_.Step(state, call.input, with_output ? &*call.output : nullptr)) return {};
      const auto [entry, is_new] = numbers.try_emplace(std::move(state), states.size());
      if (is_new) states.push_back(&entry->first);
      return entry->second;
    };
    const auto describe = [&](std::size_t id) {
      const Record& call = calls_[id];
      return Concat(call.client, ": ",
                    model_.Describe(call.input, call.output ? &*call.output : nullptr));
    };
    return internal::CheckCalls(SplitByKey(), {step, describe}, budget);
  }

 private:
  struct Record {
    std::string client;
    Input input;
    std::optional<Output> output = {};
    std::uint64_t called = 0;
    std::uint64_t returned = 0;
    internal::RunMoment called_at = {};
    internal::RunMoment returned_at = {};
    bool discarded = false;
  };

  Record& Open(std::size_t call) {
    if (call >= calls_.size() || calls_[call].output || calls_[call].discarded) {
      throw std::logic_error(Concat("the history has no open call ", call));
    }
    return calls_[call];
  }

  std::vector<std::vector<internal::CallSpan>> SplitByKey() const {
    std::map<std::string, std::size_t> index_of_key;
    std::vector<std::vector<internal::CallSpan>> by_key;
    for (std::size_t id = 0; id < calls_.size(); ++id) {
      const Record& call = calls_[id];
      if (call.discarded) continue;
      std::string key;
      if constexpr (requires { model_.Key(call.input); }) key = model_.Key(call.input);
      const auto [entry, is_new] = index_of_key.try_emplace(std::move(key), by_key.size());
      if (is_new) by_key.emplace_back();
      by_key[entry->second].push_back(
          {id, call.called, call.returned, call.called_at, call.returned_at});
    }
    return by_key;
  }

  const Model model_;
  mutable std::mutex mutex_;
  std::vector<Record> calls_;
  std::uint64_t clock_ = 0;
};

// One value, absent at first. `Value` is anything that Concat can print.
template <class Value = std::string>
struct RegisterModel {
  using State = std::optional<Value>;

  struct Input {
    enum { kRead, kWrite, kCompareAndSet } kind = kRead;
    State value = {};
    State expected = {};
    std::string key = {};  // For KeyValueModel.
  };

  struct Output {
    State value = {};     // What a read saw.
    bool applied = true;  // Whether a compare-and-set did.
  };

  static Input Read() { return {}; }
  // Writing std::nullopt deletes.
  static Input Write(State value) { return {Input::kWrite, std::move(value)}; }
  static Input CompareAndSet(State expected, State value) {
    return {Input::kCompareAndSet, std::move(value), std::move(expected)};
  }

  bool Step(State& state, const Input& input, const Output* output) const {
    if (input.kind == Input::kRead) return output == nullptr || output->value == state;
    const bool applies = input.kind == Input::kWrite || state == input.expected;
    if (applies) state = input.value;
    return output == nullptr || output->applied == applies;
  }

  std::string Describe(const Input& input, const Output* output) const {
    const auto text = [](const State& state) { return state ? Concat(*state) : "nothing"; };
    const std::string key = input.key.empty() ? "" : Concat(" ", input.key);
    if (input.kind == Input::kRead) {
      return Concat("read", key, output != nullptr ? " saw " + text(output->value) : "");
    }
    if (input.kind == Input::kWrite) return Concat("write", key, " = ", text(input.value));
    return Concat("set", key, " from ", text(input.expected), " to ", text(input.value),
                  output != nullptr && !output->applied ? " was refused" : "");
  }
};

// A register for each key.
template <class Value = std::string>
struct KeyValueModel : RegisterModel<Value> {
  using typename RegisterModel<Value>::Input;
  using typename RegisterModel<Value>::State;

  static Input Read(std::string key) { return {Input::kRead, {}, {}, std::move(key)}; }
  static Input Write(std::string key, State value) {
    return {Input::kWrite, std::move(value), {}, std::move(key)};
  }
  static Input CompareAndSet(std::string key, State expected, State value) {
    return {Input::kCompareAndSet, std::move(value), std::move(expected), std::move(key)};
  }

  std::string Key(const Input& input) const { return input.key; }
};

}  // namespace detsim

#endif  // DETSIM_LINEARIZABILITY_H_
