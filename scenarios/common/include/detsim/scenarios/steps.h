// The rules on which a protocol's safety rests, such as "this write is conditional". A breach
// often does harm only together with several rare events, so `fixed` is held to the rules
// themselves. A faulty variant breaks them on purpose, and is judged by the harm alone.

#ifndef DETSIM_SCENARIOS_STEPS_H_
#define DETSIM_SCENARIOS_STEPS_H_

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "detsim/cassandra/wire.pb.h"
#include "detsim/sim.h"

namespace detsim {

inline constexpr char kStepsFollowed[] = "steps-followed";

struct StatementRules {
  std::string_view host;  // Of Cassandra.
  // The labels of the reads that may ask one replica. Every other needs a quorum.
  std::vector<std::string_view> may_be_stale;
  // Sees each write as it is sent, those of a batch one by one.
  std::function<void(const SentMessage&, const cassandra::Mutation&)> on_write;
  std::function<void(const SentMessage&, const cassandra::SchemaChange&)> on_schema_change = {};
  // The rules apply while this is true.
  std::function<bool()> in_force = [] { return true; };
};

inline void CheckStatements(Sim& sim, StatementRules statement_rules) {
  sim.OnSend([&sim, rules = std::move(statement_rules)](const SentMessage& message) {
    if (message.is_reply || message.to != rules.host || !rules.in_force()) return;
    if (const auto* select = message.As<cassandra::Select>()) {
      if (!select->one_replica() || std::ranges::count(rules.may_be_stale, message.label) > 0) {
        return;
      }
      sim.Fail(kStepsFollowed,
               Concat(message.from, " sends '", message.label, "' to one replica, not a quorum"));
    } else if (const auto* write = message.As<cassandra::Mutation>()) {
      rules.on_write(message, *write);
    } else if (const auto* batch = message.As<cassandra::Batch>()) {
      for (const cassandra::Mutation& one : batch->mutations()) rules.on_write(message, one);
    } else if (const auto* change = message.As<cassandra::SchemaChange>()) {
      if (rules.on_schema_change) rules.on_schema_change(message, *change);
    }
  });
}

// `how` ends the sentence "NODE sends 'LABEL' ...".
inline void FailStep(Sim& sim, const SentMessage& message, std::string_view how,
                     Location where = Location::current()) {
  sim.Fail(kStepsFollowed, Concat(message.from, " sends '", message.label, "' ", how), where);
}

// The write must compare each of `cells`, with a value or with null.
inline void RequireCondition(Sim& sim, const SentMessage& message, const cassandra::Mutation& write,
                             std::initializer_list<std::string_view> cells) {
  const std::string compared = " " + write.if_cells();
  for (const std::string_view cell : cells) {
    if (compared.find(Concat(" ", cell, "=")) != std::string::npos) continue;
    FailStep(sim, message, Concat("without a condition on ", cell));
  }
}

}  // namespace detsim

#endif  // DETSIM_SCENARIOS_STEPS_H_
