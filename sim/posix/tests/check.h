#ifndef DETSIM_POSIX_TESTS_CHECK_H_
#define DETSIM_POSIX_TESTS_CHECK_H_

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#define CHECK(condition) Check(condition, #condition, __LINE__)

inline void Check(bool holds, const char* text, int line) {
  if (holds) return;
  std::fprintf(stderr, "line %d: %s does not hold (errno %d)\n", line, text, errno);
  std::abort();
}

#endif  // DETSIM_POSIX_TESTS_CHECK_H_
