#include "detsim/scenarios/audited.h"

#include <gtest/gtest.h>

#include <optional>

namespace detsim {
namespace {

using Number = Audited<int>;

Number::Effect Put(int value) {
  return [value](int) { return value; };
}

// Refused unless the number is 0.
Number::Effect Create(int value) {
  return [value](int old) { return old == 0 ? std::optional(value) : std::nullopt; };
}

TEST(Audited, AChangeNeedsAnOpenRequest) {
  EXPECT_FALSE(Number().Observe(1));
  Number number;
  EXPECT_TRUE(number.Withdraw(number.Begin(Put(1))));
  EXPECT_FALSE(number.Observe(1));
}

TEST(Audited, AnUnansweredRequestTakesEffectAtMostOnceAtAnyTime) {
  Number number;
  number.Begin(Put(1));
  const Number::Request second = number.Begin(Put(2));
  EXPECT_TRUE(number.Observe(1));
  EXPECT_TRUE(number.Observe(2));
  EXPECT_EQ(number.Acknowledge(second), 2);
  EXPECT_FALSE(number.Observe(1));
}

TEST(Audited, AnAcknowledgedRequestHasHappenedOrHadNothingToDo) {
  Number number;
  EXPECT_FALSE(number.Acknowledge(number.Begin(Put(1))));
  EXPECT_FALSE(number.AcknowledgeOverwrite(number.Begin(Put(1))));
  EXPECT_EQ(number.Acknowledge(number.Begin(Put(0))), 0);
}

TEST(Audited, AnOverwriteMayBeHiddenByARivalButNotLandAfterItsAnswer) {
  Number number;
  const Number::Request hidden = number.Begin(Put(1));
  number.Begin(Put(2));
  EXPECT_TRUE(number.Observe(2));
  EXPECT_TRUE(number.AcknowledgeOverwrite(hidden));
  EXPECT_FALSE(number.Observe(1));
}

TEST(Audited, ARefusedRequestHasNotHappened) {
  Number number;
  const Number::Request create = number.Begin(Create(1));
  EXPECT_FALSE(number.MayRefuse(create));
  EXPECT_TRUE(number.Observe(1));
  EXPECT_FALSE(number.Withdraw(create));
}

TEST(Audited, RequestsThatLookAlikeCanStandInForEachOther) {
  Number number(5);
  number.Begin(Put(0));
  const Number::Request twin = number.Begin(Put(0));
  number.Begin(Put(7));
  EXPECT_TRUE(number.Observe(0));
  EXPECT_TRUE(number.Observe(7));
  EXPECT_TRUE(number.Observe(0));
  EXPECT_FALSE(number.Withdraw(twin)) << "two changes need both";
}

TEST(Audited, AReadSeesOnlyTheStatesOfItsOwnTime) {
  Number number;
  number.Begin(Put(1));
  const Number::Moment early = number.now();
  EXPECT_TRUE(number.Observe(1));
  const auto is_zero = [](int value) { return value == 0; };
  EXPECT_TRUE(number.AnySince(early, is_zero));
  EXPECT_FALSE(number.AnySince(number.now(), is_zero));
}

}  // namespace
}  // namespace detsim
