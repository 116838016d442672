#ifndef DETSIM_SCENARIOS_LIBS_TESTS_REQUIRE_H_
#define DETSIM_SCENARIOS_LIBS_TESTS_REQUIRE_H_

#include <cstdio>
#include <cstdlib>

#define REQUIRE(condition) \
  ((condition) ? void() : (std::fprintf(stderr, "%s does not hold\n", #condition), std::abort()))

#endif  // DETSIM_SCENARIOS_LIBS_TESTS_REQUIRE_H_
