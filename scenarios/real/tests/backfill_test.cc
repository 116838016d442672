// The backfill server, as the simulator tests it, on real threads and sockets.

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <vector>

#include "detsim/backfill/schema.h"
#include "detsim/backfill/server.h"
#include "detsim/cassandra/client.h"
#include "detsim/cassandra/server.h"
#include "detsim/real.h"

namespace detsim::backfill {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

constexpr const char* kAccount = "1";
constexpr const char* kTable = "paints";

// The model's ports are fixed, so each run of this test takes a loopback address of its own.
RealOptions OptionsOfThisProcess() {
  const int id = getpid();
  const std::string address = Concat("127.", 64 + (id >> 16), ".", id >> 8 & 255, ".", id & 255);
  return {.bind_address = address,
          .hosts = {{"cassandra", address}},
          .use_system_resolver = false,
          .least_logged = Severity::kWarning};
}

// Serves until the other end of the pipe `lifeline` is closed. True if nothing else stopped it.
bool RunCassandra(const RealOptions& options, int lifeline) {
  cassandra::Storage storage;
  storage.CreateTable(kTableCatalog);
  storage.CreateTable(kIndexCatalog);
  for (const std::string_view table : {std::string_view(kTable), kHolds, kQueue}) {
    storage.CreateTable(AccountTable(kAccount, table));
  }
  storage.Load(cassandra::Insert({kTableCatalog, kTable},
                                 cassandra::Cells().Set("account", kAccount).Set("revision", 1)));
  const auto env = MakeRealEnv(options).value();
  absl::Status stopped;
  Task server = env->Spawn("cassandra", [&] { stopped = cassandra::Serve(*env, storage); });
  char byte = 0;
  const bool released = read(lifeline, &byte, 1) == 0;
  server.Stop();
  return released && absl::IsCancelled(stopped);
}

template <class Condition>
bool Eventually(Env& env, Condition holds) {
  return env.WithTimeout(1min, [&] {
    while (!holds()) {
      if (!env.Sleep(10ms).ok()) return false;
    }
    return true;
  });
}

void Paint(const RpcClient& server, const char* item, const char* colour) {
  WriteItem request;
  request.set_account(kAccount);
  request.set_table(kTable);
  request.set_partition(item);
  request.set_sort("s");
  request.set_attributes(Concat("colour=", colour));
  EXPECT_EQ(server.Call(kWriteItem, request, {.timeout = 1min}).status(), absl::OkStatus());
}

// The attributes of the items in the index, sorted. Empty until it is active.
std::vector<std::string> IndexedItems(const cassandra::Client& database) {
  const auto row = database.Get("read index", {kIndexCatalog, kTable, "by_colour"});
  if (!row.ok() || !row->has_value() || !Index::FromRow(**row).active) return {};
  const std::string table = AccountTable(kAccount, Index::FromRow(**row).data_table);
  const auto rows = database.Read("read items", {.table = table});
  if (!rows.ok()) return {};
  std::vector<std::string> items;
  for (const cassandra::Row& entry : *rows) items.push_back(*Item::FromRow(entry).attributes);
  std::ranges::sort(items);
  return items;
}

void BuildAndUpdateAnIndex(Env& env) {
  const cassandra::Client database(env, "cassandra", 1s);
  ASSERT_TRUE(Eventually(env, [&] { return database.ListKeyspaces("is it up").ok(); }));
  const Task serving = env.Spawn("server", [&] { EXPECT_TRUE(absl::IsCancelled(Serve(env, {}))); });
  const RpcClient server(env, "localhost", kPort);
  ASSERT_TRUE(
      Eventually(env, [&] { return server.Call(kStartWorker, {}, {.timeout = 200ms}).ok(); }));

  Paint(server, "door", "red");
  Paint(server, "wall", "blue");
  AddIndex index;
  index.set_account(kAccount);
  index.set_table(kTable);
  index.set_name("by_colour");
  index.set_attribute("colour");
  index.set_id("7");
  EXPECT_EQ(server.Call(kAddIndex, index, {.timeout = 1min}).status(), absl::OkStatus());
  Paint(server, "door", "green");

  const std::vector<std::string> expected = {"colour=blue", "colour=green"};
  EXPECT_TRUE(Eventually(env, [&] { return IndexedItems(database) == expected; }))
      << ::testing::PrintToString(IndexedItems(database));
}

TEST(RealBackEnd, RunsTheBackfillServerAgainstCassandraInAnotherProcess) {
  const RealOptions options = OptionsOfThisProcess();
  int lifeline[2];
  ASSERT_EQ(pipe(lifeline), 0);
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    close(lifeline[1]);
    _exit(RunCassandra(options, lifeline[0]) ? 0 : 1);
  }
  close(lifeline[0]);
  BuildAndUpdateAnIndex(*MakeRealEnv(options).value());
  close(lifeline[1]);
  int status = -1;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace detsim::backfill
