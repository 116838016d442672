// racy_program MODE THREADS [fixed]: races that need a switch between two memory accesses, and
// loops that wait by spinning. It knows nothing of detsim, and exits with 3 if it sees a wrong
// state.

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace {

int thread_count = 0;
bool fixed = false;
std::mutex whole_update;

void Require(bool holds, const char* complaint) {
  if (holds) return;
  std::puts(complaint);
  std::exit(3);
}

// Runs `work`, and in the corrected form of a program holds a lock meanwhile.
template <class Work>
void AtomicIfFixed(bool is_fixed, Work work) {
  if (!is_fixed) return work();
  const std::lock_guard lock(whole_update);
  work();
}

// Starts the writers, and the reader after `writers_before` of them.
template <class Write, class Read>
void RunThreads(int writers_before, Write write, Read read) {
  std::vector<std::thread> threads;
  for (int i = 0; i <= thread_count; ++i) {
    if (i == writers_before) {
      threads.emplace_back([read, is_fixed = fixed] { AtomicIfFixed(is_fixed, read); });
    } else {
      threads.emplace_back([write, is_fixed = fixed] { AtomicIfFixed(is_fixed, write); });
    }
  }
  for (std::thread& thread : threads) thread.join();
}

// Two plain globals change together. Only the first writer's update can be seen half made.
void Pair() {
  static volatile long width = 0;
  static volatile long height = 0;
  const auto write = [] {
    width = 640;
    height = 480;
  };
  RunThreads(thread_count, write, [] { Require(width == 0 || height != 0, "half a size"); });
}

// Each of two tables has its own lock, and the index is updated after the rows.
void Stages() {
  struct Table {
    std::mutex mutex;
    long version = 0;
  };
  static Table rows;
  static Table index;
  const auto write = [] {
    for (Table* table : {&rows, &index}) {
      const std::lock_guard lock(table->mutex);
      table->version = 1;
    }
  };
  const auto version_of = [](Table& table) {
    const std::lock_guard lock(table.mutex);
    return table.version;
  };
  RunThreads(thread_count, write, [version_of] {
    Require(version_of(rows) == 0 || version_of(index) != 0, "the index lags");
  });
}

// An object on the heap is marked as ready before it is filled in.
void Publish() {
  struct Settings {
    std::atomic<long> ready = 0;
    std::atomic<long> port = 0;
  };
  const auto owner = std::make_unique<Settings>();
  Settings* const settings = owner.get();
  const auto write = [settings] {
    settings->ready = 1;
    settings->port = 7000;
  };
  RunThreads(thread_count / 2, write, [settings] {
    Require(settings->ready == 0 || settings->port != 0, "ready without a port");
  });
}

void LostUpdate() {
  int count = 0;
  RunThreads(0, [&count] { ++count; }, [] {});
  Require(count == thread_count, "an update was lost");
}

// The same at the end of some work, in threads that main does not wait for.
void Unjoined() {
  static std::atomic<int> progress = 0;
  static std::atomic<int> count = 0;
  static std::atomic<int> finished = 0;
  const auto work = [] {
    for (int i = 0; i < 20; ++i) ++progress;
    count = count + 1;
    Require(++finished < thread_count || count == thread_count, "an update was lost");
  };
  for (int i = 0; i < thread_count; ++i) std::thread(work).detach();
}

// A stack without locks, whose top one thread may delete while another looks at it.
void Pop() {
  struct Node {
    Node* next;
  };
  std::atomic<Node*> head = new Node{new Node{}};
  const auto pop = [&] {
    Node* top = head;
    while (top != nullptr && !head.compare_exchange_weak(top, top->next)) continue;
    delete top;
  };
  RunThreads(0, pop, [] {});
}

// Correct. Its threads spin in three ways, each while another sleeps.
void Spin() {
  std::atomic<bool> started = false;
  std::atomic<bool> counted = false;
  std::atomic_flag lock;
  volatile long turns = 0;
  const auto nap = [] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); };
  const auto work = [&] {
    while (!started) continue;
    while (lock.test_and_set()) continue;
    nap();
    while (!counted) turns = turns + 1;
    lock.clear();
  };
  RunThreads(0, work, [&] {
    for (std::atomic<bool>* flag : {&started, &counted}) {
      nap();
      nap();
      *flag = true;
    }
  });
}

// Correct. Its threads free and reuse much memory.
void Churn() {
  std::mutex mutex;
  std::map<int, std::shared_ptr<std::string>> names;
  const auto work = [&] {
    for (int i = 0; i < 8; ++i) {
      const auto name = std::make_shared<std::string>(20 + 16 * i, 'x');
      const std::lock_guard lock(mutex);
      names.erase(i % 3);
      names[i % 3] = name;
    }
  };
  RunThreads(0, work, [] {});
  Require(names.size() == 3, "a name was lost");
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string_view, void (*)()> modes = {
      {"pair", Pair},         {"stages", Stages}, {"publish", Publish}, {"lost-update", LostUpdate},
      {"unjoined", Unjoined}, {"pop", Pop},       {"spin", Spin},       {"churn", Churn}};
  if (argc < 3 || !modes.contains(argv[1])) return 2;
  thread_count = std::atoi(argv[2]);
  fixed = argc > 3;
  modes.at(argv[1])();
}
