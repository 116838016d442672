// The table of simulated system calls. Any other fails the run.

#ifndef DETSIM_POSIX_CORE_SYSTEM_CALLS_H_
#define DETSIM_POSIX_CORE_SYSTEM_CALLS_H_

#include <sys/syscall.h>

#include <array>
#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>

#include "core/thread.h"

// The number and the name of a system call.
#define DETSIM_CALL(name) \
  ::detsim::internal::posix::CallName { SYS_##name, #name }

namespace detsim::internal::posix {

struct CallName {
  int number;
  Label name;
};

class CallTable {
 public:
  using Names = std::initializer_list<CallName>;

  // `handler` takes the Thread and then the call's arguments, or the first of them.
  template <class... Arguments>
  void Add(CallName call, IoResult (*handler)(Thread&, Arguments...)) {
    entries_[call.number] = {call.name, [handler](Thread& thread) {
                               return Apply(handler, thread,
                                            std::index_sequence_for<Arguments...>());
                             }};
  }
  template <class Lambda>
  void Add(CallName call, Lambda handler) {
    Add(call, +handler);
  }
  template <class Handler>
  void AddEach(Names calls, Handler handler) {
    for (const CallName& call : calls) Add(call, handler);
  }

  void AddConstant(Names calls, IoResult result);
  // For calls that change nothing outside the process, and depend on nothing that varies.
  void AddReal(Names calls);
  // Only to give their names to the refusals.
  void AddRefused(Names calls);

  IoResult Run(Thread& thread, const SystemCall& call) const;

 private:
  struct Entry {
    Label name = "";
    std::function<IoResult(Thread&)> handler;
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

// One for each file in calls/.
void AddClockCalls(CallTable& table);
void AddDescriptorCalls(CallTable& table);
void AddEntropyCalls(CallTable& table);
void AddFileCalls(CallTable& table);
void AddFutexCalls(CallTable& table);
void AddMachineCalls(CallTable& table);
void AddMemoryCalls(CallTable& table);
void AddPathCalls(CallTable& table);
void AddPipeCalls(CallTable& table);
void AddPollCalls(CallTable& table);
void AddSignalCalls(CallTable& table);
void AddSocketCalls(CallTable& table);

const CallTable& SystemCalls();
std::int64_t SimulateSystemCall(Thread& thread, const SystemCall& call);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_SYSTEM_CALLS_H_
