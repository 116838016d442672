#include "run/checks.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <memory>

#include "run/world.h"

namespace detsim::internal {
namespace {

std::string CurrentExceptionType() {
  const std::type_info* const type = abi::__cxa_current_exception_type();
  const std::unique_ptr<char, decltype(&std::free)> readable(
      abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr), &std::free);
  return readable != nullptr ? readable.get() : type->name();
}

std::string CurrentExceptionText() {
  try {
    throw;
  } catch (const std::exception& exception) {
    return Concat(": ", exception.what());
  } catch (...) {
    return "";
  }
}

}  // namespace

void Checks::Fail(std::string_view invariant, std::string_view message, std::string_view place,
                  const TaskState* task) {
  if (failed()) return;
  if (task == nullptr) task = world_.scheduler.current();
  failure_ = {.invariant = AsUtf8(invariant),
              .message = AsUtf8(message),
              .place = AsUtf8(place),
              .node = task != nullptr ? AsUtf8(task->node->name) : "",
              .task = task != nullptr ? AsUtf8(task->name) : "",
              .time = Duration(world_.scheduler.now())};
  world_.tracer.Absorb(world_.scheduler.now(), HashName(invariant));
  world_.AsHarness([&] { world_.tracer.NoteFailure(*failure_, task); });
  world_.scheduler.Interrupt();
}

void Checks::FailOnException() {
  const TaskState* const task = world_.scheduler.current();
  const std::string who = task != nullptr ? FullNameOf(*task) : "a check or an observer";
  if (std::current_exception() == nullptr) {
    return Fail("uncaught-exception", Concat(who, " called std::terminate"), "std::terminate");
  }
  if (const auto known = explain_ != nullptr ? explain_() : std::nullopt) {
    return Fail(known->invariant, known->message, known->place);
  }
  // The line of the throw is not known, so the type stands for the place.
  const std::string type = CurrentExceptionType();
  Fail("uncaught-exception", Concat(who, " threw ", type, CurrentExceptionText()), type);
}

void Checks::AddAlways(Check check) {
  always_.push_back(std::move(check));
  world_.scheduler.Interrupt();
}

void Checks::AfterStep() {
  for (const Check& check : always_) {
    if (failed()) return;
    const absl::Status status = check.holds();
    if (!status.ok()) Fail(check.invariant, Concat(status.message()), PlaceOf(check.where));
  }
}

std::optional<Duration> Checks::PollEventually(Duration elapsed) {
  std::optional<Duration> nearest;
  for (const Check& check : eventually_) {
    // One open deadline is reason enough to go on, so only earlier ones are worth their cost.
    if (nearest && *nearest <= check.within) continue;
    const absl::Status status = check.holds();
    if (status.ok()) continue;
    if (elapsed >= check.within) {
      Fail(check.invariant, Concat(status.message(), " (", elapsed, " after the faults ended)"),
           PlaceOf(check.where));
      return std::nullopt;
    }
    nearest = check.within;
  }
  return nearest;
}

void Checks::Sometimes(const Label& name, bool reached) {
  auto check = std::ranges::find(sometimes_, name, &SometimesCheck::name);
  if (check == sometimes_.end()) check = sometimes_.insert(check, {name});
  if (!reached || check->reached) return;
  check->reached = true;
  NoteState(name.hash());
}

void Checks::NoteState(std::uint64_t hash) {
  if (decider_ != nullptr) decider_->Reach(hash);
}

void Checks::Clear() {
  always_.clear();
  eventually_.clear();
}

}  // namespace detsim::internal
