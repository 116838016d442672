// What `detsim exec` runs in the benchmark: two threads that count under a mutex.

#include <mutex>
#include <thread>

int main() {
  std::mutex mutex;
  int count = 0;
  const auto add = [&] {
    for (int i = 0; i < 10; ++i) {
      const std::lock_guard lock(mutex);
      ++count;
    }
  };
  {
    const std::jthread one(add);
    const std::jthread two(add);
  }
  return count == 20 ? 0 : 1;
}
