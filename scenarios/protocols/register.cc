// The scenarios of the detsim-protocols program. Its main() is in detsim::main.

#include "detsim/protocols/scenarios.h"

namespace detsim {
namespace {

const RegisterScenario kMultiPaxos(paxos::MultiPaxosScenario());
const RegisterScenario kTwoPhaseCommit(commit::TwoPhaseCommitScenario());

}  // namespace
}  // namespace detsim
