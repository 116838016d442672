// The table of simulated system calls. Any other fails the run.

#ifndef DETSIM_POSIX_CALLS_SYSTEM_CALLS_H_
#define DETSIM_POSIX_CALLS_SYSTEM_CALLS_H_

#include <sys/syscall.h>

#include <array>
#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>

#include "core/thread.h"

namespace detsim::internal::posix {

// glibc 2.39 makes this call, whichever headers the layer was built with.
inline constexpr int kFchmodat2 = 452;

class CallTable {
 public:
  using Numbers = std::initializer_list<int>;

  CallTable();

  // `handler` takes the Thread and then the call's arguments, or the first of them.
  template <class... Arguments>
  void Add(int call, IoResult (*handler)(Thread&, Arguments...)) {
    entries_[call].handler = [handler](Thread& thread) {
      return Apply(handler, thread, std::index_sequence_for<Arguments...>());
    };
  }
  template <class Lambda>
  void Add(int call, Lambda handler) {
    Add(call, +handler);
  }
  template <class Handler>
  void AddEach(Numbers calls, Handler handler) {
    for (const int call : calls) Add(call, handler);
  }

  void AddConstant(Numbers calls, IoResult result);
  // For calls that change nothing outside the process, and depend on nothing that varies.
  void AddReal(Numbers calls);
  // pthread_cancel takes effect in these.
  void MarkCancellable(Numbers calls);

  // On the program's side.
  IoResult Run(const SystemCall& call) const;

 private:
  struct Entry {
    Label name = "";
    std::function<IoResult(Thread&)> handler;
    bool is_cancellable = false;
  };

  template <class T>
  static T FromRegister(std::int64_t value) {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<T>(value);  // NOLINT(performance-no-int-to-ptr)
    } else {
      return static_cast<T>(value);
    }
  }

  template <class... Arguments, std::size_t... kIndexes>
  static IoResult Apply(IoResult (*handler)(Thread&, Arguments...), Thread& thread,
                        std::index_sequence<kIndexes...> /*indexes*/) {
    return handler(thread, FromRegister<Arguments>(thread.system_call->arguments[kIndexes])...);
  }

  std::array<Entry, 512> entries_;
};

// One for each family of calls.
void AddAioCalls(CallTable& table);
void AddAttributeCalls(CallTable& table);
void AddClockCalls(CallTable& table);
void AddDescriptorCalls(CallTable& table);
void AddEntropyCalls(CallTable& table);
void AddEventCalls(CallTable& table);
void AddExitCalls(CallTable& table);
void AddFileCalls(CallTable& table);
void AddFileLockCalls(CallTable& table);
void AddFutexCalls(CallTable& table);
void AddLimitCalls(CallTable& table);
void AddMachineCalls(CallTable& table);
void AddMemoryCalls(CallTable& table);
void AddPathCalls(CallTable& table);
void AddPipeCalls(CallTable& table);
void AddPollCalls(CallTable& table);
void AddPrivilegeCalls(CallTable& table);
void AddSchedulingCalls(CallTable& table);
void AddSignalCalls(CallTable& table);
void AddSocketCalls(CallTable& table);
void AddTimerCalls(CallTable& table);

const CallTable& SystemCalls();

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_SYSTEM_CALLS_H_
