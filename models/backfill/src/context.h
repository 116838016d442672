#ifndef DETSIM_BACKFILL_CONTEXT_H_
#define DETSIM_BACKFILL_CONTEXT_H_

#include <string_view>

#include "absl/status/status.h"
#include "detsim/backfill/behaviour.h"
#include "detsim/backfill/server.h"
#include "detsim/cassandra/client.h"
#include "detsim/env.h"

namespace detsim::backfill {

// What all parts of one server share.
struct Context {
  cassandra::Timestamp WallNow() const { return cassandra::ToTimestamp(env.WallNow()); }

  // For a step whose failure nobody waits to hear of.
  void LogFailure(std::string_view step, const absl::Status& status,
                  Location where = Location::current()) const {
    if (status.ok() || absl::IsCancelled(status)) return;
    env.Log({Severity::kWarning, where}, "could not ", step, ": ", status);
  }

  Env& env;
  const Config config;
  const Behaviour behaviour;
  const cassandra::Client db{env, config.cassandra};
};

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_CONTEXT_H_
