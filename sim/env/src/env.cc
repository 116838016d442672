#include "detsim/env.h"

#include <stdexcept>

namespace detsim {

Duration Env::Jitter(const Label& label, Duration least, Duration most, Location where) {
  if (least < Duration::zero() || most < least) {
    throw std::invalid_argument(
        Concat("the jitter '", label.text(), "' cannot range from ", least, " to ", most));
  }
  return DrawJitter(label, least, most, where);
}

}  // namespace detsim
