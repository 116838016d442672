#ifndef DETSIM_SCENARIOS_VARIANT_TABLE_H_
#define DETSIM_SCENARIOS_VARIANT_TABLE_H_

#include <stdexcept>
#include <string_view>
#include <vector>

#include "detsim/scenario.h"

namespace detsim {

// A variant, and the protections that its model runs with.
template <class Behaviour>
struct NamedBehaviour {
  Variant variant;
  Behaviour behaviour;
};

// `fixed` comes first. Make one on first use, since scenarios are registered before main.
template <class Behaviour>
using VariantTable = std::vector<NamedBehaviour<Behaviour>>;

template <class Behaviour>
VariantTable<Behaviour> Joined(VariantTable<Behaviour> first, const VariantTable<Behaviour>& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

template <class Behaviour>
std::vector<Variant> VariantsIn(const VariantTable<Behaviour>& table) {
  std::vector<Variant> variants;
  variants.reserve(table.size());
  for (const auto& entry : table) variants.push_back(entry.variant);
  return variants;
}

// Throws std::invalid_argument for a name that is not in `table`.
template <class Behaviour>
const Behaviour& BehaviourIn(const VariantTable<Behaviour>& table, std::string_view name) {
  for (const auto& entry : table) {
    if (entry.variant.name == name) return entry.behaviour;
  }
  throw std::invalid_argument(Concat("there is no variant '", name, "'"));
}

}  // namespace detsim

#endif  // DETSIM_SCENARIOS_VARIANT_TABLE_H_
