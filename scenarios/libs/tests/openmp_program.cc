// OpenMP's library counts the processors in its constructor, before any run.

#include "require.h"

int main() {
  int team = 0;
  int sum = 0;
#pragma omp parallel
  {
#pragma omp critical
    ++team;
#pragma omp for schedule(dynamic) reduction(+ : sum)
    for (int number = 0; number < 16; ++number) sum += number;
  }
  REQUIRE(team == 4 && sum == 120);
}
