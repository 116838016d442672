// A shared library with globals, and a constructor that looks at the machine.

#include <sys/random.h>
#include <x86intrin.h>

#include <ctime>
#include <string>
#include <thread>
#include <vector>

namespace {

const std::string seen = [] {
  unsigned drawn = 0;
  const bool has_drawn = getrandom(&drawn, sizeof drawn, 0) > 0;
  return std::to_string(std::thread::hardware_concurrency()) + " processors at " +
         std::to_string(std::time(nullptr)) + ", " + std::to_string(__rdtsc()) + ", " +
         std::to_string(has_drawn ? drawn : 0);
}();

std::vector<int> calls_on_heap(1);

}  // namespace

std::string SeenByConstructor() { return seen; }

// 0 if its two counts differ.
int CountCall() {
  static int calls = 0;
  return ++calls == ++calls_on_heap[0] ? calls : 0;
}
