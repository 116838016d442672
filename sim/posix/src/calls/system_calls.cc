#include "calls/system_calls.h"

#include "calls/signals.h"

namespace detsim::internal::posix {

CallTable::CallTable() {
  struct Named {
    std::size_t number;
    Label name;
  };
  static constexpr Named kNames[] = {
#include "system_call_names.inc"
      {kFchmodat2, "fchmodat2"},
  };
  for (const auto& [number, name] : kNames) {
    if (number < entries_.size()) entries_[number].name = name;
  }
}

void CallTable::AddConstant(Numbers calls, IoResult result) {
  for (const int call : calls) {
    entries_[call].handler = [result](Thread& /*thread*/) { return result; };
  }
}

void CallTable::AddReal(Numbers calls) {
  AddEach(calls, [](Thread& thread) { return CallKernel(*thread.system_call); });
}

void CallTable::MarkCancellable(Numbers calls) {
  for (const int call : calls) entries_[call].is_cancellable = true;
}

// A call can come from inside the program's malloc, so nothing on its side may allocate.
IoResult CallTable::Run(const SystemCall& call) const {
  constexpr std::size_t kLastCallOfLinux61 = 450;
  const auto number = static_cast<std::size_t>(call.number);
  // A library that makes a call from after Linux 6.1, which uname reports, has another way.
  if (number > kLastCallOfLinux61 && !(number < entries_.size() && entries_[number].handler))
    return -ENOSYS;
  if (entries_[number].name.text().empty()) {
    Enter("syscall", call.pc, [&](Thread& thread) { thread.Refuse(Concat(" ", call.number)); });
  }
  const Entry& entry = entries_[number];
  const auto attempt = [&](Thread& thread) -> IoResult {
    if (!entry.handler) thread.Refuse();
    thread.system_call = &call;
    const auto handle = [&] { return entry.handler(thread); };
    CallOrder* const order = thread.process.call_order.get();
    if (order != nullptr) order->Before(thread, call);
    const IoResult result = entry.is_cancellable ? thread.Cancellable(handle) : handle();
    if (order != nullptr) order->After(thread, call, result);
    return result == kRestart || result == -EINTR ? EndOrRestart(thread, result) : result;
  };
  // Handlers run as each attempt returns.
  IoResult result = kRestart;
  while (result == kRestart) result = Enter(entry.name, call.pc, call.stack, attempt);
  return result;
}

const CallTable& SystemCalls() {
  static const CallTable& table = *[] {
    auto* const made = new (AllocateForLayer(sizeof(CallTable))) CallTable;
    for (const auto add :
         {AddAioCalls,   AddAttributeCalls, AddClockCalls,      AddDescriptorCalls, AddEntropyCalls,
          AddEventCalls, AddExitCalls,      AddFileCalls,       AddFileLockCalls,   AddFutexCalls,
          AddLimitCalls, AddMachineCalls,   AddMemoryCalls,     AddPathCalls,       AddPipeCalls,
          AddPollCalls,  AddPrivilegeCalls, AddSchedulingCalls, AddSignalCalls,     AddSocketCalls,
          AddTimerCalls}) {
      add(*made);
    }
    return made;
  }();
  return table;
}

}  // namespace detsim::internal::posix
