// rapidcheck's public entry points take their seed and number of cases only from the environment,
// once for the process. So this is the one place where these tests use its `detail`.

#ifndef DETSIM_PROPERTY_H_
#define DETSIM_PROPERTY_H_

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <sstream>
#include <utility>

namespace detsim::internal {

// A rapidcheck property, with a fixed seed.
template <class Property>
void ExpectProperty(int cases, Property property) {
  rc::detail::TestParams parameters;
  parameters.seed = 7;
  parameters.maxSuccess = cases;
  const rc::detail::TestResult result =
      rc::detail::checkTestable(std::move(property), rc::detail::TestMetadata{}, parameters);
  std::ostringstream text;
  rc::detail::printResultMessage(result, text);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << text.str();
}

}  // namespace detsim::internal

#endif  // DETSIM_PROPERTY_H_
