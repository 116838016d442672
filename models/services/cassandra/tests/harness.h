#ifndef DETSIM_CASSANDRA_TESTS_HARNESS_H_
#define DETSIM_CASSANDRA_TESTS_HARNESS_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "detsim/cassandra/client.h"
#include "detsim/cassandra/server.h"
#include "detsim/sim.h"

namespace detsim::cassandra {

inline constexpr std::string_view kTable = "ks.t";
inline constexpr Duration kTimeout = std::chrono::seconds(12);
inline constexpr Key kRow{kTable, "p", "c"};

using Session = std::function<void(Env&, const Client&, Storage&)>;

// A Cassandra node with the empty table kTable, and a client that runs `session`.
inline Storage& AddSession(Sim& sim, Session session, Retries retries = Retries::kNone) {
  auto& storage = sim.Make<Storage>();
  storage.CreateTable(kTable);
  sim.AddNode("cassandra", [&storage](Env& env) { Serve(env, storage).IgnoreError(); });
  sim.AddClient("client", [&storage, retries, session = std::move(session)](Env& env) {
    session(env, Client(env, "cassandra", kTimeout, retries), storage);
  });
  return storage;
}

inline void RunWithoutFaults(Session session) {
  Sim sim;
  AddSession(sim, std::move(session));
  const Verdict& verdict = sim.Run();
  EXPECT_FALSE(verdict.failure) << verdict.failure->message;
}

inline Cells Value(std::int64_t value) { return Cells().Set("v", value); }

// The live cells of a row, or "none".
inline std::string Show(const std::optional<Row>& row) {
  if (!row) return "none";
  std::string text;
  row->cells.ForEach([&](std::string_view name, std::string_view value) {
    text += Concat(text.empty() ? "" : " ", name, "=", value);
  });
  return text;
}

}  // namespace detsim::cassandra

#endif  // DETSIM_CASSANDRA_TESTS_HARNESS_H_
