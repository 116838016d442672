#ifndef DETSIM_INTERNAL_TASKS_OBJECT_POOL_H_
#define DETSIM_INTERNAL_TASKS_OBJECT_POOL_H_

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace detsim::internal {

// One run's objects of type T. They pass to the thread's next run, with the stacks and buffers
// that they hold, so a warm run allocates none. An object is handed out as its last user left it.
//
// T has a member `std::uint64_t id`, which is unique within the run while the object is taken,
// and 0 otherwise. Ids depend on nothing outside the run.
template <class T>
class ObjectPool {
 public:
  ObjectPool() : store_(std::move(Spare())) {}
  ObjectPool(const ObjectPool&) = delete;
  ObjectPool& operator=(const ObjectPool&) = delete;
  ~ObjectPool() {
    for (std::size_t slot = 0; slot < used_; ++slot) store_.objects[slot]->id = 0;
    store_.free.clear();
    if (store_.objects.size() > Spare().objects.size()) Spare() = std::move(store_);
  }

  T& Take() {
    std::size_t slot = used_;
    if (!store_.free.empty()) {
      slot = store_.free.back();
      store_.free.pop_back();
    } else if (used_++ == store_.objects.size()) {
      Grow();
    }
    T& object = *store_.objects[slot];
    object.id = ++taken_ << kSlotBits | slot;
    return object;
  }

  void Give(T& object) {
    assert(Find(object.id) == &object);
    store_.free.push_back(static_cast<std::uint32_t>(std::exchange(object.id, 0) & kSlotMask));
  }

  // Null once the object has been given back.
  T* Find(std::uint64_t id) const {
    const std::size_t slot = id & kSlotMask;
    return slot < used_ && id != 0 && store_.objects[slot]->id == id ? store_.objects[slot].get()
                                                                     : nullptr;
  }

  // Counts from 1, in the order of taking.
  static std::uint64_t NumberOf(const T& object) { return object.id >> kSlotBits; }

  std::size_t live() const { return used_ - store_.free.size(); }

  // Visits the taken objects. `visit` may give them back.
  template <class Visitor>
  void ForEach(Visitor visit) const {
    for (std::size_t slot = 0; slot < used_; ++slot) {
      if (store_.objects[slot]->id != 0) visit(*store_.objects[slot]);
    }
  }

 private:
  static constexpr int kSlotBits = 28;
  static constexpr std::uint64_t kSlotMask = (std::uint64_t{1} << kSlotBits) - 1;

  struct Store {
    std::vector<std::unique_ptr<T>> objects;
    std::vector<std::uint32_t> free;
  };

  [[gnu::noinline]] void Grow() { store_.objects.push_back(std::make_unique<T>()); }

  // Never destroyed: a task that calls exit() runs thread-local destructors on a pooled stack.
  static Store& Spare() {
    thread_local Store* const spare = new Store;
    return *spare;
  }

  Store store_;
  std::size_t used_ = 0;
  std::uint64_t taken_ = 0;
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_TASKS_OBJECT_POOL_H_
