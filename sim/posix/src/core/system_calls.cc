#include "core/system_calls.h"

namespace detsim::internal::posix {

void CallTable::AddConstant(Names calls, IoResult result) {
  for (const CallName& call : calls) {
    entries_[call.number] = {call.name, [result](Thread& /*thread*/) { return result; }};
  }
}

void CallTable::AddReal(Names calls) {
  AddEach(calls, [](Thread& thread) { return CallKernel(*thread.system_call); });
}

void CallTable::AddRefused(Names calls) {
  AddEach(calls, [](Thread& thread) -> IoResult { thread.Refuse(); });
}

// A call can come from inside malloc, so nothing here may allocate before the handler does.
IoResult CallTable::Run(Thread& thread, const SystemCall& call) const {
  const auto number = static_cast<std::size_t>(call.number);
  if (number >= entries_.size() || !entries_[number].handler) {
    thread.BeginCall("syscall", call.pc);
    thread.Refuse(Concat(" number ", call.number));
  }
  thread.BeginCall(entries_[number].name, call.pc);
  thread.system_call = &call;
  return thread.Resume(entries_[number].handler(thread));
}

const CallTable& SystemCalls() {
  static const CallTable& table = *[] {
    auto* const made = new CallTable;
    for (const auto add : {AddClockCalls, AddDescriptorCalls, AddEntropyCalls, AddFileCalls,
                           AddFutexCalls, AddMachineCalls, AddMemoryCalls, AddPathCalls,
                           AddPipeCalls, AddPollCalls, AddSignalCalls, AddSocketCalls}) {
      add(*made);
    }
    return made;
  }();
  return table;
}

std::int64_t SimulateSystemCall(Thread& thread, const SystemCall& call) {
  return SystemCalls().Run(thread, call);
}

}  // namespace detsim::internal::posix
