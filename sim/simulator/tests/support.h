#ifndef DETSIM_SUPPORT_H_
#define DETSIM_SUPPORT_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "detsim/internal/controls.h"
#include "detsim/internal/trace.pb.h"
#include "detsim/sim.h"

namespace detsim {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using internal::Kind;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

inline constexpr std::uint16_t kPort = 7;

inline ::testing::AssertionResult Passes(const Verdict& verdict) {
  if (!verdict.failure) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure()
         << verdict.failure->invariant << ": " << verdict.failure->message;
}

// The verdict of a plain run with one client.
inline Verdict RunClient(NodeMain main) {
  Sim sim;
  sim.AddClient("client", std::move(main));
  return sim.Run();
}

inline void Nap(Env& env, Duration duration) { EXPECT_TRUE(env.Sleep(duration).ok()); }

inline void SendTo(Env& env, std::string_view host, std::string_view payload) {
  EXPECT_TRUE(env.Bind()->Send(*env.Resolve(host, kPort), payload).ok());
}

// A node that notes the payloads it receives.
inline NodeMain Inbox(std::vector<std::string>& received) {
  return [&received](Env& env) {
    Socket socket = *env.Bind(kPort);
    for (Datagram datagram; socket.Receive(datagram).ok();) received.push_back(datagram.payload);
  };
}

// Gives `outcome` to the nth decision that allows its kind, and keeps what is recorded.
class OneFault final : public internal::Decider, public internal::Recorder {
 public:
  explicit OneFault(internal::Outcome outcome, int nth = 1) : outcome_(outcome), left_(nth) {}

  internal::Controls controls() { return {.decider = this, .recorder = this}; }

  internal::Outcome Decide(const internal::Decision& decision) override {
    if ((decision.allowed & internal::SetOf(outcome_.kind)) == 0 || --left_ != 0) return {};
    key = decision.action.key;
    return outcome_;
  }
  std::size_t Pick(std::span<const internal::Action* const> /*ready*/) override { return 0; }
  void OnDeviation(const proto::Deviation& recorded) override { deviation = recorded; }
  void OnCheckpoint(std::uint64_t step, std::uint64_t /*hash*/) override {
    checkpoints.push_back(step);
  }
  bool WantsEvents() const override { return true; }
  void OnEvent(const proto::Event& event) override { events.push_back(event); }

  std::uint64_t key = 0;
  proto::Deviation deviation;
  std::vector<std::uint64_t> checkpoints;
  std::vector<proto::Event> events;

 private:
  internal::Outcome outcome_;
  int left_;
};

constexpr std::int64_t Nanoseconds(Duration duration) { return duration.count(); }

// Runs a function as it is destroyed.
struct OnExit {
  ~OnExit() { action(); }
  std::function<void()> action;
};

}  // namespace detsim

#endif  // DETSIM_SUPPORT_H_
