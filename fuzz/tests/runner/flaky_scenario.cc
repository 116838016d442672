// Scenarios whose runs go more than one way. Each variant of "flaky" lets one source of
// nondeterminism decide how long a task sleeps.

#include <google/protobuf/map.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "detsim/scenario.h"
#include "detsim/text.h"

namespace detsim {
namespace {

constexpr int kFlakyItems = 12;

const std::int64_t kFirstProcess = getpid();

template <class Map>
std::vector<std::int64_t> ValuesInOrder(const Map& map) {
  std::vector<std::int64_t> values;
  values.reserve(map.size());
  for (const auto& [key, value] : map) values.push_back(value);
  return values;
}

std::vector<std::int64_t> FlakyNumbers(std::string_view source) {
  static int runs = 0;
  if (source == "static-counter") return {++runs};
  if (source == "start-value") return {kFirstProcess};
  if (source == "real-clock") {
    return {std::chrono::steady_clock::now().time_since_epoch().count() % 1'000'000'000};
  }
  absl::flat_hash_map<int, int> hashed;
  google::protobuf::Map<std::string, int> in_protobuf;
  std::map<std::unique_ptr<int>, int> by_pointer;
  for (int i = 1; i <= kFlakyItems; ++i) {
    hashed[i] = i;
    in_protobuf[Concat(i)] = i;
    by_pointer[std::make_unique<int>()] = i;
  }
  if (source == "hash-map") return ValuesInOrder(hashed);
  if (source == "protobuf-map") return ValuesInOrder(in_protobuf);
  if (source == "pointer-order") return ValuesInOrder(by_pointer);
  return {1};
}

void BuildFlaky(Sim& sim, const RunInput& input) {
  sim.AddClient("client", [&](Env& env) {
    for (const std::int64_t number : FlakyNumbers(input.variant)) {
      env.Sleep(std::chrono::milliseconds(number), "flaky sleep").IgnoreError();
    }
    if (input.parameters.Get("fail") != 0) sim.Fail("doomed", "as asked");
  });
}

const RegisterScenario kFlaky({.name = "flaky",
                               .variants = {{"fixed"},
                                            {"static-counter"},
                                            {"start-value"},
                                            {"real-clock"},
                                            {"hash-map"},
                                            {"protobuf-map"},
                                            {"pointer-order"}},
                               .parameters = {{"fail", "whether every run fails", 0, 0, 1}},
                               .build = BuildFlaky});

// The plain run passes, and a run in which the second client goes first does not.
void BuildRace(Sim& sim, const RunInput& /*input*/) {
  bool& first_came = sim.Make<bool>();
  sim.AddClient("first", [&](Env&) { first_came = true; });
  sim.AddClient("second", [&](Env&) {
    if (!first_came) sim.Fail("in-order", "the second client came first");
  });
}

const RegisterScenario kRace({.name = "race", .variants = {{"racy"}}, .build = BuildRace});

}  // namespace
}  // namespace detsim
