#include "core/cycle_counter.h"

#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cstring>

#include "core/address_space.h"

// Entered with the address to go on at below the 128 bytes that a leaf function may be using.
extern "C" void detsim_yield_and_resume();
static_assert(SYS_sched_yield == 24);
asm(R"(
  .pushsection .text
  .globl detsim_yield_and_resume
  .hidden detsim_yield_and_resume
  .type detsim_yield_and_resume, @function
detsim_yield_and_resume:
  .cfi_startproc
  .cfi_signal_frame
  .cfi_def_cfa_offset 136
  .cfi_offset rip, -136
  .irp register, rax, rcx, r11
  push %\register
  .cfi_adjust_cfa_offset 8
  .endr
  mov $24, %eax
  syscall
  .irp register, r11, rcx, rax
  pop %\register
  .cfi_adjust_cfa_offset -8
  .endr
  ret $128
  .cfi_endproc
  .size detsim_yield_and_resume, . - detsim_yield_and_resume
  .popsection
)");

namespace detsim::internal::posix {
namespace {

// That of rdtsc or rdtscp, and 0 for any other instruction.
int LengthOfCounterRead(const ucontext_t& context) {
  const char* const code = AtAddress(context.uc_mcontext.gregs[REG_RIP]);
  if (code[0] != '\x0f') return 0;
  if (code[1] == '\x31') return 2;
  return code[1] == '\x01' && code[2] == '\xf9' ? 3 : 0;
}

}  // namespace

void TrapCycleCounter(bool traps) { prctl(PR_SET_TSC, traps ? PR_TSC_SIGSEGV : PR_TSC_ENABLE); }

bool IsCycleCounterTrapped() {
  int mode = PR_TSC_ENABLE;
  prctl(PR_GET_TSC, &mode);
  return mode == PR_TSC_SIGSEGV;
}

bool IsCycleCounterFault(const siginfo_t& info, const ucontext_t& context) {
  constexpr greg_t kGeneralProtectionFault = 13;
  return info.si_code == SI_KERNEL &&
         context.uc_mcontext.gregs[REG_TRAPNO] == kGeneralProtectionFault &&
         LengthOfCounterRead(context) != 0;
}

void CompleteCycleCounterRead(ucontext_t& context, std::uint64_t cycles) {
  greg_t* const registers = context.uc_mcontext.gregs;
  const int length = LengthOfCounterRead(context);
  registers[REG_RAX] = static_cast<std::uint32_t>(cycles);
  registers[REG_RDX] = static_cast<std::uint32_t>(cycles >> 32);
  if (length == 3) registers[REG_RCX] = 0;
  registers[REG_RIP] += length;
}

void YieldAfterSignal(ucontext_t& context) {
  greg_t* const registers = context.uc_mcontext.gregs;
  registers[REG_RSP] -= 136;
  std::memcpy(AtAddress(registers[REG_RSP]), &registers[REG_RIP], sizeof(greg_t));
  registers[REG_RIP] = reinterpret_cast<greg_t>(&detsim_yield_and_resume);
}

}  // namespace detsim::internal::posix
