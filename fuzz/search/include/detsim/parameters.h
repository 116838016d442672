#ifndef DETSIM_PARAMETERS_H_
#define DETSIM_PARAMETERS_H_

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace detsim {

// A number that a scenario lets its user change, with `--set NAME=VALUE`.
struct Parameter {
  std::string name = {};
  std::string summary = {};
  std::int64_t default_value = 0;
  std::int64_t min = 0;
  std::int64_t max = std::numeric_limits<std::int32_t>::max();
  // Names for the values 0, 1 and so on, which then take the place of `min` and `max`. Replay files
  // hold the number, so add new ones at the end.
  std::vector<std::string> choices = {};
};

// The value of each of a scenario's parameters.
class Parameters {
 public:
  using Values = std::map<std::string, std::int64_t, std::less<>>;

  Parameters() = default;
  explicit Parameters(Values values) : values_(std::move(values)) {}

  // Throws std::logic_error for a name that the scenario does not declare.
  std::int64_t Get(std::string_view name) const;

  const Values& values() const { return values_; }

 private:
  Values values_;
};

}  // namespace detsim

#endif  // DETSIM_PARAMETERS_H_
