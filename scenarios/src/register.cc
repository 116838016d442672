// The scenarios of the detsim program. Its main() is in detsim::main.

#include "detsim/scenario.h"

namespace detsim {
namespace {

}  // namespace
}  // namespace detsim
