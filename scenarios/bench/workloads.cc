// detsim-bench WORKLOAD N [TIMES]: the engine's speed, through the API that the models use and with
// the trace hash on. It prints "workload count cpu_seconds", as the programs in peers/ do.
//
//   yield         16 tasks each yield N times                count = 16N steps
//   ring-rpc      5 clients each make N round trips of       count = 10N messages
//                 64-byte datagrams
//   short-runs    N fresh ring-rpc runs of 10 round trips    count = N runs
//   scale         N tasks asleep at once                     count = N tasks
//   protobuf-rpc  5 clients each make N typed calls          count = 5N calls
//
// TIMES multiplies the 16 tasks or the 5 clients.

#include <google/protobuf/wrappers.pb.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <limits>

#include "absl/strings/numbers.h"
#include "detsim/rpc.h"
#include "detsim/scenario.h"

namespace detsim {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr int kNodes = 5;
constexpr std::uint16_t kPort = 7;

struct Size {
  std::int64_t n = 0;
  int times = 1;
};

std::string NodeName(int node) { return Concat("node-", node); }

void Require(bool holds, std::string_view what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %.*s\n", static_cast<int>(what.size()), what.data());
  std::exit(1);
}

// The peers pick among ready tasks at random, and so does this.
void RunToEnd(std::uint64_t seed, absl::FunctionRef<void(Sim&)> build) {
  const auto unlimited = [&](Sim& sim) {
    sim.SetStepLimit(std::numeric_limits<std::uint64_t>::max());
    build(sim);
  };
  const Verdict verdict = RunSeed(seed, unlimited, "random");
  if (verdict.failure) Require(false, verdict.failure->message);
}

void SpawnAndJoin(Env& env, std::int64_t tasks, absl::FunctionRef<void(std::int64_t)> body) {
  TaskGroup group(env);
  for (std::int64_t i = 0; i < tasks; ++i) group.Spawn("task", [&body, i] { body(i); });
  Require(group.Join().ok(), "tasks joined");
}

std::int64_t YieldSteps(Size size) {
  std::int64_t steps = 0;
  RunToEnd(1, [&](Sim& sim) {
    sim.AddClient("node", [&](Env& env) {
      SpawnAndJoin(env, std::int64_t{16} * size.times, [&](std::int64_t) {
        for (std::int64_t i = 0; i < size.n; ++i, ++steps) env.Yield();
      });
    });
  });
  return steps;
}

void RingMember(Env& env, std::string_view next, std::int64_t n, std::int64_t& delivered) {
  Socket requests = *env.Bind(kPort);
  Task server = env.Spawn("server", [&] {
    Datagram request;
    for (std::int64_t i = 0; i < n; ++i, ++delivered) {
      Require(requests.Receive(request, seconds(1)).ok(), "request in time");
      Require(requests.Reply(request, request.payload).ok(), "reply sent");
    }
  });
  Socket replies = *env.Bind();
  const Address peer = *env.Resolve(next, kPort);
  std::array<char, 64> request{};
  Datagram reply;
  for (std::int64_t i = 0; i < n; ++i, ++delivered) {
    std::memcpy(request.data(), &i, sizeof i);
    Require(replies.Send(peer, {request.data(), request.size()}).ok(), "request sent");
    Require(replies.Receive(reply, seconds(1)).ok(), "reply in time");
    Require(std::memcmp(reply.payload.data(), &i, sizeof i) == 0, "reply matches request");
  }
  Require(server.Join().ok(), "server joined");
}

std::int64_t RingRpc(Size size, std::uint64_t seed) {
  const int nodes = kNodes * size.times;
  std::int64_t delivered = 0;
  RunToEnd(seed, [&](Sim& sim) {
    for (int node = 0; node < nodes; ++node) {
      sim.AddClient(NodeName(node), [&, node](Env& env) {
        RingMember(env, NodeName((node + 1) % nodes), size.n, delivered);
      });
    }
  });
  return delivered;
}

std::int64_t ShortRuns(Size size) {
  for (std::int64_t seed = 0; seed < size.n; ++seed) {
    Require(RingRpc({10, size.times}, seed) == std::int64_t{100} * size.times, "all messages");
  }
  return size.n;
}

std::int64_t Scale(Size size) {
  std::int64_t woken = 0;
  RunToEnd(1, [&](Sim& sim) {
    sim.AddClient("node", [&](Env& env) {
      SpawnAndJoin(env, size.n, [&](std::int64_t i) {
        if (env.Sleep(seconds(1) + milliseconds(i % 1000)).ok()) ++woken;
      });
    });
  });
  return woken;
}

std::int64_t ProtobufRpc(Size size) {
  using google::protobuf::BytesValue;
  static constexpr Method<BytesValue, BytesValue> kEcho{"Echo"};
  std::int64_t calls = 0;
  RunToEnd(1, [&](Sim& sim) {
    sim.AddNode("server", [](Env& env) {
      RpcServer server(env, kPort);
      server.Handle(kEcho, [](const BytesValue& request, BytesValue& reply) {
        reply = request;
        return absl::OkStatus();
      });
      server.Run().IgnoreError();
    });
    for (int node = 0; node < kNodes * size.times; ++node) {
      sim.AddClient(NodeName(node), [&](Env& env) {
        const RpcClient client(env, "server", kPort);
        BytesValue request;
        request.set_value(std::string(64, 'x'));
        for (std::int64_t i = 0; i < size.n; ++i, ++calls) {
          Require(client.Call(kEcho, request).ok(), "reply in time");
        }
      });
    }
  });
  return calls;
}

constexpr std::pair<std::string_view, std::int64_t (*)(Size)> kWorkloads[] = {
    {"yield", YieldSteps},         {"ring-rpc", [](Size size) { return RingRpc(size, 1); }},
    {"short-runs", ShortRuns},     {"scale", Scale},
    {"protobuf-rpc", ProtobufRpc},
};

}  // namespace
}  // namespace detsim

int main(int argc, char** argv) {
  detsim::Size size;
  const bool sized = (argc == 3 || (argc == 4 && absl::SimpleAtoi(argv[3], &size.times))) &&
                     absl::SimpleAtoi(argv[2], &size.n) && size.n > 0 && size.times > 0 &&
                     size.times <= 1000;
  for (const auto& [name, workload] : detsim::kWorkloads) {
    if (!sized || name != argv[1]) continue;
    const std::clock_t start = std::clock();
    const long long count = workload(size);
    std::printf("%s %lld %.6f\n", argv[1], count,
                static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    return 0;
  }
  std::fputs(
      "usage: detsim-bench yield|ring-rpc|short-runs|scale|protobuf-rpc N [TIMES]\n"
      "N is at least 1, and TIMES from 1 to 1000.\n",
      stderr);
  return 2;
}
