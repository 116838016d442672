// A register on three libraft servers, under partitions, stalls, kills and power loss. The servers
// are unmodified code, and their clients are written against Env.

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <optional>

#include "detsim/linearizability.h"
#include "detsim/posix.h"
#include "detsim/scenario.h"
#include "raft_server.h"

namespace detsim::raft_scenario {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;
using Register = RegisterModel<std::uint64_t>;

constexpr std::size_t kServers = 3;
constexpr int kClients = 2;
constexpr int kCallsEach = 24;
constexpr std::uint16_t kClientPort = 7000;
constexpr Duration kPatience = seconds(120);  // Far beyond the last fault.

std::string ServerName(std::size_t index) { return Concat("raft-", index + 1); }

// What an outsider knows of the cluster.
struct Observed {
  // Each write has a value of its own, so one that was neither answered nor read explains nothing.
  // Leaving those out keeps the check quick.
  absl::Status CheckHistory() {
    for (const auto& [value, call] : unnoticed_writes) history.Discard(call);
    return history.Check().status();
  }

  History<Register> history;
  std::map<std::uint64_t, std::size_t> unnoticed_writes;  // The call of each value.
  std::uint64_t requests = 0;
  std::array<std::uint64_t, kServers> values = {};
};

class RegisterClient {
 public:
  RegisterClient(Sim& sim, Env& env, std::string name, Observed& observed)
      : sim_(sim), env_(env), name_(std::move(name)), observed_(observed) {}

  // Until one attempt has succeeded. Each is a call of its own, and writes its own number.
  void Call(bool writes) {
    for (const Duration deadline = sim_.Now() + kPatience; !Attempt(writes);) {
      if (sim_.Now() > deadline) sim_.Fail("cluster-answers", Concat(name_, " has given up"));
      server_ = (server_ + 1) % kServers;
      env_.Sleep(milliseconds(100)).IgnoreError();
    }
  }

 private:
  bool Attempt(bool writes) {
    const std::uint64_t number = ++observed_.requests;
    const Request request = {number, writes ? number : 0};
    const std::size_t call =
        observed_.history.Call(name_, writes ? Register::Write(number) : Register::Read());
    if (writes) observed_.unnoticed_writes[number] = call;
    const std::optional<Reply> reply = Exchange(request);
    if (!reply && writes) return false;
    observed_.unnoticed_writes.erase(number);
    if (!reply || reply->applied == 0) return observed_.history.Discard(call), false;
    observed_.unnoticed_writes.erase(reply->value);
    observed_.history.Return(call,
                             {reply->value != 0 ? std::optional(reply->value) : std::nullopt});
    return true;
  }

  std::optional<Reply> Exchange(const Request& request) {
    const std::string_view bytes(reinterpret_cast<const char*>(&request), sizeof request);
    socket_.Send(*env_.Resolve(ServerName(server_), kClientPort), bytes).IgnoreError();
    for (Datagram datagram; socket_.Receive(datagram, milliseconds(500)).ok();) {
      Reply reply;
      std::memcpy(&reply, datagram.payload.data(), sizeof reply);
      if (reply.number == request.number) return reply;
    }
    return std::nullopt;
  }

  Sim& sim_;
  Env& env_;
  const std::string name_;
  Observed& observed_;
  Socket socket_ = *env_.Bind();
  std::size_t server_ = 0;
};

void AddServers(Sim& sim, Observed& observed, const Workarounds& workarounds) {
  ServerOptions options = {
      .client_port = kClientPort, .directory = "/raft", .workarounds = workarounds};
  options.on_shutdown = [&sim](const char* reason) {
    sim.Fail("server-stays-up", *reason != '\0' ? reason : "libraft has shut down");
  };
  for (std::size_t i = 0; i < kServers; ++i) options.hosts.push_back(ServerName(i));
  for (std::size_t i = 0; i < kServers; ++i) {
    options.index = i;
    options.on_value = [&observed, i](std::uint64_t value) { observed.values[i] = value; };
    const auto main = [&sim, options](Env& env) {
      ServerOptions own = options;
      own.on_milestone = [&env](const char* name) {
        posix::Outside([&] { env.Milestone(Label::Intern(name)); });
      };
      own.on_value(0);
      posix::Process([&] { sim.Fail("server-restarts", RunServer(own)); })(env);
    };
    sim.AddNode(ServerName(i), main).ConfigureDisk({.journaled = true});
  }
}

void Build(Sim& sim, const RunInput& input) {
  Observed& observed = sim.Make<Observed>();
  AddServers(sim, observed,
             {.redo_bootstrap = input.variant != "killed-in-bootstrap",
              .finish_truncation = input.variant != "killed-in-truncation",
              .remove_zeroed_metadata = input.variant != "zeroed-metadata",
              .skip_applied_entries = input.variant != "log-from-the-start",
              .refuse_unaddressed = input.variant != "reply-to-nobody",
              .acknowledge_only_matches = input.variant != "stale-tail-counted"});
  for (int i = 1; i <= kClients; ++i) {
    const std::string name = Concat("client-", i);
    sim.AddClient(name, [&sim, &observed, name](Env& env) {
      RegisterClient client(sim, env, name, observed);
      for (int call = 0; call < kCallsEach; ++call) {
        client.Call(/*writes=*/env.RandomBelow(3) != 0);
        env.Sleep(milliseconds(env.RandomBelow(200))).IgnoreError();
      }
    });
  }
  sim.AddFinalClient("last-client", [&sim, &observed](Env& env) {
    RegisterClient client(sim, env, "last-client", observed);
    client.Call(/*writes=*/false);
    client.Call(/*writes=*/true);
    const absl::Status status = observed.CheckHistory();
    if (!status.ok()) sim.Fail("linearizable", Concat(status.message()));
  });
  const Faults outages = Crashes("raft-*") | PowerLosses("raft-*");
  sim.Allow((Partitions("raft-*") | Stalls("raft-*") | outages).UpTo(seconds(4)));
  for (const char* const milestone : kMilestones) {
    sim.Allow((Isolation("raft-*") | outages).UpTo(seconds(4)).After(milestone));
  }
  sim.HealAfter(seconds(10));
  sim.Eventually("servers-catch-up", kPatience, [&observed] {
    const auto [least, most] = std::ranges::minmax(observed.values);
    return least == most ? absl::OkStatus()
                         : absl::UnknownError(Concat("one holds ", least, " and another ", most));
  });
}

const RegisterScenario kScenario({
    .name = "libraft",
    .summary =
        "A register on three libraft servers, under partitions, stalls, kills and power loss",
    .variants = {{"fixed", "reference", {}, "with a workaround for each known bug"},
                 {"killed-in-bootstrap",
                  "found here",
                  {"server-restarts"},
                  "a half-done bootstrap is left as it is"},
                 {"killed-in-truncation",
                  "found here",
                  {"server-restarts"},
                  "a half-done truncation of the log is left as it is"},
                 {"zeroed-metadata",
                  "found here",
                  {"server-restarts"},
                  "a metadata file that a power loss left full of zeros stays"},
                 {"log-from-the-start",
                  "found here",
                  {"server-stays-up"},
                  "a follower is given entries that it has compacted away"},
                 {"reply-to-nobody",
                  "upstream bug",
                  {"segfault"},
                  "a follower that has lost its leader during a write may still reply"},
                 {"stale-tail-counted",
                  "upstream bug",
                  {"server-stays-up", "linearizable"},
                  "a follower acknowledges entries that a deposed leader gave it"}},
    .build = Build,
});

}  // namespace
}  // namespace detsim::raft_scenario
