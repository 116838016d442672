// detector_program CASE [fixed]: each case has a data race, and none when it is fixed. No race
// changes what the program does, so only a detector can tell. Without arguments it lists the cases.

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <future>
#include <latch>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

extern "C" {
void AnnotateHappensBefore(const char* file, int line, const volatile void* address);
void AnnotateHappensAfter(const char* file, int line, const volatile void* address);
void AnnotateBenignRaceSized(const char* file, int line, const volatile void* address,
                             std::size_t size, const char* description);
}

namespace {

using enum std::memory_order;
using Work = std::function<void()>;

bool fixed = false;
int payload = 0;

// The compiler may neither drop nor merge these.
[[gnu::noinline]] void Write(volatile int& variable) { variable = 1; }
[[gnu::noinline]] int Read(const volatile int& variable) { return variable; }

void Together(const std::vector<Work>& works) {
  std::vector<std::thread> threads;
  threads.reserve(works.size());
  for (const Work& work : works) threads.emplace_back(work);
  for (std::thread& thread : threads) thread.join();
}

void Twice(const Work& work) { Together({work, work}); }

void Until(const std::function<bool()>& done) {
  while (!done()) std::this_thread::yield();
}

// These orders must be constants, or the compiler takes the strongest.
template <class T>
void StoreWeakly(std::atomic<T>& atomic, T value) {
  fixed ? atomic.store(value, release) : atomic.store(value, relaxed);
}
template <class T>
T LoadWeakly(const std::atomic<T>& atomic) {
  return fixed ? atomic.load(acquire) : atomic.load(relaxed);
}

// One thread writes and sends, and another receives and reads. Unless fixed, the write comes late.
void HandOver(const Work& send, const Work& receive) {
  Together({[&] {
              if (fixed) Write(payload);
              send();
              if (!fixed) Write(payload);
            },
            [&] {
              receive();
              Read(payload);
            }});
}

// ---- Locks

void TwoMutexes() {
  std::array<std::mutex, 2> mutexes;
  const auto write_under = [](std::mutex& mutex) {
    const std::lock_guard lock(mutex);
    Write(payload);
  };
  Together({[&] { write_under(mutexes[0]); }, [&] { write_under(mutexes[fixed ? 0 : 1]); }});
}

void FailedTry() {
  std::mutex mutex;
  mutex.lock();
  std::thread other([&] {
    const bool locked = mutex.try_lock();
    if (locked || !fixed) Write(payload);
    if (locked) mutex.unlock();
  });
  Write(payload);
  usleep(20'000);
  mutex.unlock();
  other.join();
}

void WriteUnderReadLock() {
  std::shared_mutex mutex;
  const auto reader = [&] {
    const std::shared_lock lock(mutex);
    Read(payload);
  };
  Together({reader, reader, [&] {
              fixed ? mutex.lock() : mutex.lock_shared();
              Write(payload);
              fixed ? mutex.unlock() : mutex.unlock_shared();
            }});
}

void SpinLock() {
  pthread_spinlock_t lock;
  pthread_spin_init(&lock, 0);
  Twice([&] {
    pthread_spin_lock(&lock);
    if (fixed) Write(payload);
    pthread_spin_unlock(&lock);
    if (!fixed) Write(payload);
  });
  pthread_spin_destroy(&lock);
}

void Condition() {
  std::mutex mutex;
  std::condition_variable changed;
  bool ready = false;
  HandOver(
      [&] {
        const std::lock_guard lock(mutex);
        ready = true;
        changed.notify_one();
      },
      [&] {
        std::unique_lock lock(mutex);
        changed.wait(lock, [&] { return ready; });
      });
}

void Semaphore() {
  sem_t posts;
  sem_init(&posts, 0, 0);
  HandOver([&] { sem_post(&posts); }, [&] { sem_wait(&posts); });
  sem_destroy(&posts);
}

void Barrier() {
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, nullptr, 2);
  std::array<int, 2> cells = {};
  const auto rounds = [&](int own) {
    for (int round = 0; round < 3; ++round) {
      Write(cells[own]);
      pthread_barrier_wait(&barrier);
      Read(cells[1 - own]);
      if (fixed) pthread_barrier_wait(&barrier);
    }
  };
  Together({[&] { rounds(0); }, [&] { rounds(1); }});
  pthread_barrier_destroy(&barrier);
}

void Once() {
  std::once_flag once;
  Twice([&] {
    if (!fixed) Read(payload);
    std::call_once(once, [] { Write(payload); });
    Read(payload);
  });
}

void StaticVariable() {
  Twice([] {
    static std::vector<int> table(4, Read(payload));
    fixed ? static_cast<void>(Read(table[1])) : Write(table[1]);
  });
}

void Future() {
  std::promise<void> promise;
  const std::future<void> future = promise.get_future();
  HandOver([&] { promise.set_value(); }, [&] { future.wait(); });
}

void Latch() {
  std::latch latch(1);
  HandOver([&] { latch.count_down(); }, [&] { latch.wait(); });
}

// ---- Threads

void WriteAfterStart() {
  if (fixed) Write(payload);
  std::thread reader([] { Read(payload); });
  if (!fixed) Write(payload);
  reader.join();
}

void SleepForJoin() {
  std::thread writer([] { Write(payload); });
  usleep(50'000);
  if (fixed) writer.join();
  Read(payload);
  if (!fixed) writer.join();
}

// The threads do not overlap, and so share a stack, thread-local storage and heap blocks.
void ReusedMemory() {
  static std::atomic<int> done = 0;
  for (int i = 0; i < 3; ++i) {
    std::thread([] {
      thread_local int own = 0;
      int local = 0;
      Write(own);
      Write(local);
      Write(*std::make_unique<int>());
      if (!fixed) Write(payload);
      done.fetch_add(1, relaxed);
    }).detach();
    Until([&] { return done.load(relaxed) > i; });
    usleep(20'000);
  }
}

// ---- Descriptors

void ThroughEnds(int from, int to) {
  std::uint64_t one = 1;
  std::uint64_t got = 0;
  HandOver(
      [&] {
        if (write(from, &one, sizeof one) <= 0) std::abort();
      },
      [&] {
        pollfd readable = {to, POLLIN, 0};
        poll(&readable, 1, -1);
        if (read(to, &got, sizeof got) <= 0) std::abort();
      });
}

void Pipe() {
  std::array<int, 2> ends = {};
  if (pipe(ends.data()) == 0) ThroughEnds(dup(ends[1]), ends[0]);
}

void SocketPair() {
  std::array<int, 2> ends = {};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0) ThroughEnds(ends[0], ends[1]);
}

void EventDescriptor() {
  const int event = eventfd(0, 0);
  ThroughEnds(event, event);
}

// ---- Memory

void NeighbouringBytes() {
  std::array<volatile char, 8> bytes = {};
  Together({[&] { bytes[2] = 1; }, [&] { bytes[fixed ? 3 : 2] = 1; }});
}

void WideAndNarrow() {
  struct Record {
    std::array<int, 40> cells;
  };
  static std::array<Record, 3> records = {};
  Together({[] { records[0] = records[1]; }, [] { Write(records[fixed ? 2 : 0].cells[39]); }});
}

void FreeAfterRead() {
  auto block = std::make_unique<int>();
  std::atomic<bool> done = false;
  Together({[&, cell = block.get()] {
              Read(*cell);
              StoreWeakly(done, true);
            },
            [&] {
              Until([&] { return LoadWeakly(done); });
              block.reset();
            }});
}

void AtomicAndPlain() {
  Together({[] { std::atomic_ref(payload).fetch_add(1, relaxed); },
            [] { fixed ? std::atomic_ref(payload).load(relaxed) : Read(payload); }});
}

// ---- Atomics

void RelaxedStore() {
  std::atomic<bool> ready = false;
  Together({[&] { Write(payload), StoreWeakly(ready, true); },
            [&] { Until([&] { return ready.load(acquire); }), Read(payload); }});
}

void RelaxedLoad() {
  std::atomic<bool> ready = false;
  Together({[&] { Write(payload), ready.store(true, release); },
            [&] { Until([&] { return LoadWeakly(ready); }), Read(payload); }});
}

void FailedExchange() {
  std::atomic<int> state = 0;
  const auto has_changed = [&] {
    int expected = 0;
    return fixed ? !state.compare_exchange_strong(expected, 0, acquire, acquire)
                 : !state.compare_exchange_strong(expected, 0, acquire, relaxed);
  };
  Together({[&] { Write(payload), state.store(1, release); },
            [&] { Until(has_changed), Read(payload); }});
}

// An update by another thread continues the sequence, and a store does not.
void ReleaseSequence() {
  std::atomic<int> state = 0;
  Together({[&] { Write(payload), state.store(1, release); },
            [&] {
              Until([&] { return state.load(relaxed) == 1; });
              fixed ? static_cast<void>(state.fetch_add(1, relaxed)) : state.store(2, relaxed);
            },
            [&] {
              Until([&] { return state.load(relaxed) == 2; });
              if (state.load(acquire) == 2) Read(payload);
            }});
}

void Fences() {
  std::atomic<bool> ready = false;
  Together({[&] {
              if (!fixed) std::atomic_thread_fence(release);
              Write(payload);
              if (fixed) std::atomic_thread_fence(release);
              ready.store(true, relaxed);
            },
            [&] {
              Until([&] { return ready.load(relaxed); });
              std::atomic_thread_fence(acquire);
              Read(payload);
            }});
}

void Annotations() {
  std::atomic<bool> ready = false;
  Together({[&] {
              Write(payload);
              if (fixed) AnnotateHappensBefore(__FILE__, __LINE__, &ready);
              ready.store(true, relaxed);
            },
            [&] {
              Until([&] { return ready.load(relaxed); });
              AnnotateHappensAfter(__FILE__, __LINE__, &ready);
              Read(payload);
            }});
}

void BenignRace() {
  if (fixed) AnnotateBenignRaceSized(__FILE__, __LINE__, &payload, sizeof payload, "a statistic");
  Twice([] { Write(payload); });
}

// ---- Lock-free structures

void FlagAsLock() {
  std::atomic<bool> locked = false;
  Twice([&] {
    Until([&] { return !locked.exchange(true, acquire); });
    Write(payload);
    StoreWeakly(locked, false);
  });
}

// The bug is on the way back: a slot is filled again while its reading is not yet ordered.
void RingQueue() {
  constexpr unsigned kItems = 6;
  std::array<int, 2> slots = {};
  std::atomic<unsigned> head = 0;
  std::atomic<unsigned> tail = 0;
  Together({[&] {
              for (unsigned i = 0; i < kItems; ++i) {
                Until([&] { return i - head.load(acquire) < slots.size(); });
                Write(slots[i % slots.size()]);
                tail.store(i + 1, release);
              }
            },
            [&] {
              for (unsigned i = 0; i < kItems; ++i) {
                Until([&] { return tail.load(acquire) > i; });
                Read(slots[i % slots.size()]);
                StoreWeakly(head, i + 1);
              }
            }});
}

// Many producers and consumers, with a sequence number in each cell.
void SharedQueue() {
  constexpr unsigned kCells = 2;
  struct Cell {
    std::atomic<unsigned> turn;
    int item;
  };
  std::array<Cell, kCells> cells = {};
  const auto visit = [&](std::atomic<unsigned>& next, unsigned phase) {
    for (int i = 0; i < 3; ++i) {
      unsigned ticket = next.load(relaxed);
      while (!next.compare_exchange_weak(ticket, ticket + 1, relaxed)) {
      }
      Cell& cell = cells[ticket % kCells];
      const unsigned turn = ticket / kCells * 2 + phase;
      Until([&] { return LoadWeakly(cell.turn) == turn; });
      phase == 0 ? Write(cell.item) : static_cast<void>(Read(cell.item));
      cell.turn.store(turn + 1, release);
    }
  };
  std::atomic<unsigned> pushes = 0;
  std::atomic<unsigned> pops = 0;
  const Work push = [&] { visit(pushes, 0); };
  const Work pop = [&] { visit(pops, 1); };
  Together({push, pop, push, pop});
}

void LinkedStack() {
  struct Node {
    int item;
    Node* next;
  };
  std::atomic<Node*> top = nullptr;
  const Work push = [&] {
    auto* const node = new Node{1, top.load(relaxed)};
    while (!(fixed ? top.compare_exchange_weak(node->next, node, release, relaxed)
                   : top.compare_exchange_weak(node->next, node, relaxed, relaxed))) {
    }
  };
  Together({push, push, [&] {
              for (int taken = 0; taken < 2; std::this_thread::yield()) {
                for (Node* node = top.exchange(nullptr, acquire); node != nullptr;) {
                  taken += Read(node->item);
                  delete std::exchange(node, node->next);
                }
              }
            }});
}

// Its data must be atomic too, though a torn read is thrown away.
void SequenceLock() {
  std::atomic<unsigned> sequence = 0;
  std::array<int, 2> pair = {};
  const auto get = [](int& half) {
    return fixed ? std::atomic_ref(half).load(relaxed) : Read(half);
  };
  Together({[&] {
              for (unsigned i = 0; i < 4; i += 2) {
                sequence.store(i + 1, relaxed);
                std::atomic_thread_fence(release);
                for (int& half : pair) std::atomic_ref(half).store(static_cast<int>(i), relaxed);
                sequence.store(i + 2, release);
              }
            },
            [&] {
              Until([&] {
                const unsigned before = sequence.load(acquire);
                const int difference = get(pair[0]) - get(pair[1]);
                std::atomic_thread_fence(acquire);
                if (before % 2 != 0 || sequence.load(relaxed) != before) return false;
                return difference == 0 || (std::abort(), false);
              });
            }});
}

void CountReferences(bool (*is_last)(std::atomic<int>&)) {
  struct Counted {
    std::atomic<int> references;
    alignas(8) int item;  // ThreadSanitizer remembers only four accesses to a word.
  };
  auto* const shared = new Counted{2, 0};
  Twice([&] {
    Read(shared->item);
    if (is_last(shared->references)) delete shared;
  });
}

void ReferenceCount() {
  CountReferences([](std::atomic<int>& count) {
    return (fixed ? count.fetch_sub(1, acq_rel) : count.fetch_sub(1, release)) == 1;
  });
}

void FencedReferenceCount() {
  CountReferences([](std::atomic<int>& count) {
    std::atomic_thread_fence(release);
    if (count.fetch_sub(1, relaxed) != 1) return false;
    if (fixed) std::atomic_thread_fence(acquire);
    return true;
  });
}

void SharedPointer() {
  auto shared = std::make_shared<std::vector<int>>(2);
  const auto use = [](std::shared_ptr<std::vector<int>> own) {
    fixed ? static_cast<void>(Read((*own)[0])) : Write((*own)[0]);
    usleep(10'000);
  };
  std::thread first(use, shared);
  std::thread second(use, std::move(shared));
  first.join();
  second.join();
}

}  // namespace

int main(int argc, char** argv) {
#define CASE(name) {#name, name}
  const std::map<std::string, void (*)()> cases = {CASE(TwoMutexes),
                                                   CASE(FailedTry),
                                                   CASE(WriteUnderReadLock),
                                                   CASE(SpinLock),
                                                   CASE(Condition),
                                                   CASE(Semaphore),
                                                   CASE(Barrier),
                                                   CASE(Once),
                                                   CASE(StaticVariable),
                                                   CASE(Future),
                                                   CASE(Latch),
                                                   CASE(WriteAfterStart),
                                                   CASE(SleepForJoin),
                                                   CASE(ReusedMemory),
                                                   CASE(Pipe),
                                                   CASE(SocketPair),
                                                   CASE(EventDescriptor),
                                                   CASE(NeighbouringBytes),
                                                   CASE(WideAndNarrow),
                                                   CASE(FreeAfterRead),
                                                   CASE(AtomicAndPlain),
                                                   CASE(RelaxedStore),
                                                   CASE(RelaxedLoad),
                                                   CASE(FailedExchange),
                                                   CASE(ReleaseSequence),
                                                   CASE(Fences),
                                                   CASE(Annotations),
                                                   CASE(BenignRace),
                                                   CASE(FlagAsLock),
                                                   CASE(RingQueue),
                                                   CASE(SharedQueue),
                                                   CASE(LinkedStack),
                                                   CASE(SequenceLock),
                                                   CASE(ReferenceCount),
                                                   CASE(FencedReferenceCount),
                                                   CASE(SharedPointer)};
  fixed = argc > 2;
  if (argc > 1) return cases.at(argv[1])(), 0;
  for (const auto& [name, run] : cases) std::puts(name.c_str());
}
