#include "detsim/internal/process/interrupt.h"

#include <csignal>

namespace detsim::runner {
namespace {

volatile std::sig_atomic_t interrupt_received = 0;

}  // namespace

void CatchInterrupts() {
  struct sigaction action = {};
  action.sa_handler = [](int) { interrupt_received = 1; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

bool Interrupted() { return interrupt_received != 0; }

}  // namespace detsim::runner
