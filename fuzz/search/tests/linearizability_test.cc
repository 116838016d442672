#include "detsim/linearizability.h"

#include <algorithm>
#include <numeric>

#include "property.h"
#include "support.h"

namespace detsim::internal {
namespace {

using Store = KeyValueModel<int>;

struct PlainCall {
  Store::Input input;
  std::optional<Store::Output> output;
  int called = 0;
  int returned = 1000;
  bool optional = true;
};

bool OrderWorks(const std::vector<PlainCall>& calls, const std::vector<int>& order) {
  std::map<std::string, Store::State> states;
  for (std::size_t i = 0; i < order.size(); ++i) {
    const PlainCall& call = calls[order[i]];
    for (std::size_t j = 0; j < i; ++j) {
      if (call.returned < calls[order[j]].called) return false;
    }
    if (!Store().Step(states[call.input.key], call.input,
                      call.optional ? nullptr : &*call.output)) {
      return false;
    }
  }
  return true;
}

// Tries every order of every subset that has all the calls which are not optional.
bool BruteForce(const std::vector<PlainCall>& calls) {
  for (unsigned subset = 0; subset < 1U << calls.size(); ++subset) {
    std::vector<int> order;
    bool complete = true;
    for (int i = 0; i < std::ssize(calls); ++i) {
      const bool included = (subset >> i & 1) != 0;
      if (included) order.push_back(i);
      complete = complete && (included || calls[i].optional);
    }
    if (!complete) continue;
    do {
      if (OrderWorks(calls, order)) return true;
    } while (std::ranges::next_permutation(order).found);
  }
  return false;
}

int Draw(int below) { return *rc::gen::resize(100, rc::gen::inRange(0, below)); }

Store::State DrawState() {
  const int value = Draw(3);
  return value == 0 ? Store::State() : value;
}

std::vector<PlainCall> DrawHistory(History<Store>& history) {
  std::vector<PlainCall> calls;
  for (int time = 0; time < 14; ++time) {
    const auto id = static_cast<std::size_t>(Draw(static_cast<int>(calls.size()) + 1));
    if (id < calls.size() && !calls[id].output) {
      PlainCall& call = calls[id];
      call.output = {.value = DrawState(), .applied = true};
      if (call.input.kind == Store::Input::kCompareAndSet) call.output->applied = Draw(2) == 0;
      call.returned = time;
      call.optional = false;
      history.Return(id, *call.output);
    } else if (calls.size() < 6) {
      Store::Input input = Store::CompareAndSet(Draw(4) == 0 ? "a" : "b", {}, {});
      input.kind = static_cast<decltype(input.kind)>(Draw(3));
      input.value = DrawState();
      input.expected = DrawState();
      history.Call("client", input);
      calls.push_back({.input = input, .called = time});
    }
  }
  return calls;
}

TEST(Linearizability, InARunTheReportGivesTimesAndSteps) {
  using Register = RegisterModel<int>;
  History<Register> history;
  Sim sim;
  sim.AddClient("client", [&](Env& env) {
    const std::size_t read = history.Call("reader", Register::Read());
    ASSERT_TRUE(env.Sleep(std::chrono::milliseconds(1050)).ok());
    history.Return(read, {.value = 7});
  });
  sim.Run();
  EXPECT_THAT(history.Check().explanation,
              ::testing::EndsWith("* [0.000s..1.050s, steps 1..2] reader: read saw 7"));
}

TEST(Linearizability, AgreesWithBruteForceAndBlamesOnlyRealViolations) {
  int violations = 0;
  ExpectProperty(250, [&] {
    History<Store> history;
    std::vector<PlainCall> calls = DrawHistory(history);
    const Linearizability result = history.Check();
    RC_ASSERT(result.answer == (BruteForce(calls) ? Linearizability::kYes : Linearizability::kNo));
    if (result.answer == Linearizability::kYes) return;
    ++violations;
    for (std::size_t id = 0; id < calls.size(); ++id) {
      calls[id].optional = std::ranges::count(result.offending, id) == 0;
    }
    RC_ASSERT(!BruteForce(calls));
  });
  EXPECT_GT(violations, 50);
  EXPECT_LT(violations, 225);
}

TEST(Linearizability, NarrowsALongHistoryDownToTheStaleRead) {
  History<Store> history;
  for (int value = 1; value <= 500; ++value) {
    history.Return(history.Call("writer", Store::Write("k", value)), {});
    history.Return(history.Call("reader", Store::Read("k")), {value == 300 ? 299 : value});
  }
  const Linearizability result = history.Check();
  EXPECT_THAT(result.offending, ::testing::ElementsAre(598, 599));
  EXPECT_THAT(result.explanation, ::testing::EndsWith("* [1197..1198] writer: write k = 300\n"
                                                      "  * [1199..1200] reader: read k saw 299"));
}

TEST(Linearizability, LetsAnUnknownWriteLandLateButNotADiscardedOne) {
  for (const bool discarded : {false, true}) {
    History<RegisterModel<>> history;
    const std::size_t lost = history.Call("a", RegisterModel<>::Write("x"));
    if (discarded) history.Discard(lost);
    history.Return(history.Call("b", RegisterModel<>::Read()), {});
    history.Return(history.Call("b", RegisterModel<>::Read()), {"x"});
    EXPECT_EQ(history.Check().status().ok(), !discarded);
    EXPECT_THROW(history.Return(1, {}), std::logic_error);
  }
}

TEST(Linearizability, AnswersUnknownAtItsBudget) {
  History<Store> history;
  for (int value = 1; value <= 40; ++value) history.Call("writer", Store::Write("k", value));
  history.Return(history.Call("reader", Store::Read("k")), {99});
  const Linearizability result = history.Check(10'000);
  EXPECT_EQ(result.answer, Linearizability::kUnknown);
  EXPECT_THAT(result.explanation, ::testing::HasSubstr("budget of 10000"));
}

}  // namespace
}  // namespace detsim::internal
