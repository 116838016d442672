// oneTBB shares a loop among the workers of the simulated machine.

#include <tbb/info.h>
#include <tbb/parallel_for.h>

#include <mutex>
#include <thread>

#include "require.h"

int main() {
  REQUIRE(tbb::info::default_concurrency() == 4);
  std::mutex mutex;
  int sum = 0;
  tbb::parallel_for(0, 16, [&](int number) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    const std::lock_guard lock(mutex);
    sum += number;
  });
  REQUIRE(sum == 120);
}
