#include "core/stack_switch.h"

#include <cpuid.h>

#include <array>
#include <cstdint>

// It is marked as a signal's frame, or gdb would take the change of stacks for damage.
extern "C" void detsim_call_on_stack(void* argument, void (*function)(void*), void** other_stack);
asm(R"(
  .pushsection .text
  .globl detsim_call_on_stack
  .hidden detsim_call_on_stack
  .type detsim_call_on_stack, @function
  .p2align 4
detsim_call_on_stack:
  .cfi_startproc
  .cfi_signal_frame
  .irp register, rbx, r12, r13, r14, r15, rbp
  push %\register
  .cfi_adjust_cfa_offset 8
  .cfi_rel_offset \register, 0
  .endr
  mov %rsp, %rbp
  .cfi_def_cfa_register rbp
  push $0
  test %rdx, %rdx
  jz 1f
  mov (%rdx), %rax
  mov %rsp, (%rdx)
  mov %rax, %rsp
1:
  push %rdx
  push %rdx
  .irp register, eax, ebx, ecx, edx, r8d, r9d, r10d, r11d, r12d, r13d, r14d, r15d
  xor %\register, %\register
  .endr
  call *%rsi
  pop %rdx
  pop %rdx
  test %rdx, %rdx
  jz 2f
  mov %rsp, (%rdx)
2:
  mov %rbp, %rsp
  .cfi_def_cfa_register rsp
  .irp register, eax, ecx, edx, esi, edi, r8d, r9d, r10d, r11d
  xor %\register, %\register
  .endr
  .irp register, rbp, r15, r14, r13, r12, rbx
  pop %\register
  .cfi_adjust_cfa_offset -8
  .cfi_restore \register
  .endr
  ret
  .cfi_endproc
  .size detsim_call_on_stack, . - detsim_call_on_stack
  .popsection
)");

namespace detsim::internal::posix {
namespace {

// As xsave writes it. With its header zero, xrstor loads only the control word.
struct alignas(64) SavedVectors {
  std::array<std::uint32_t, 6> before;
  std::uint32_t control;
  std::array<std::uint32_t, 1017> after;
};

constinit SavedVectors no_vectors = {};

const bool has_xsave = [] {
  unsigned a = 0, b = 0, features = 0, d = 0;
  return __get_cpuid(1, &a, &b, &features, &d) != 0 && (features & bit_OSXSAVE) != 0;
}();

}  // namespace

void CallOnStack(void** other_stack, absl::FunctionRef<void()> work) {
  detsim_call_on_stack(
      &work, [](void* its_work) { (*static_cast<decltype(work)*>(its_work))(); }, other_stack);
}

void CallWithClearRegisters(void (*function)(void*), void* argument) {
  detsim_call_on_stack(argument, function, nullptr);
}

[[gnu::noinline]] void ClearVectorRegisters(unsigned control) {
  constexpr unsigned kSseAndAvx = 0xe6;  // With AVX-512's three parts.
  if (!has_xsave) return;
  no_vectors.control = control;
  asm volatile("xrstor %0"
               :
               : "m"(no_vectors), "a"(kSseAndAvx), "d"(0)
               : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9",
                 "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
}

}  // namespace detsim::internal::posix
