#include "detsim/jmx/server.h"

#include <chrono>
#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <tuple>

#include "detsim/channel.h"
#include "detsim/mutex.h"
#include "detsim/status_macros.h"
#include "methods.h"

namespace detsim::jmx {
namespace {

// Between a trigger and its START. It is longer than a reply usually takes.
constexpr Duration kPreparation = std::chrono::milliseconds(50);

enum class Mishap { kNone, kError, kErrorWithoutStart, kLoneComplete, kCount };

std::string DescribeMishap(std::uint32_t value) {
  const auto mishap = static_cast<Mishap>(value);
  if (mishap == Mishap::kError) return "the repair started and failed";
  return mishap == Mishap::kErrorWithoutStart ? "the repair failed before START"
                                              : "the repair ended with COMPLETE alone";
}

struct Signal {
  Label label;
  Notification::Kind kind;
  Notification::Kind legacy_kind;  // UNKNOWN if Cassandra 2.1 says nothing.
};

constexpr Signal kStart{"notify START", Notification::START, Notification::STARTED};
constexpr Signal kProgress{"notify PROGRESS", Notification::PROGRESS, Notification::UNKNOWN};
constexpr Signal kSuccess{"notify SUCCESS", Notification::SUCCESS, Notification::SESSION_SUCCESS};
constexpr Signal kError{"notify ERROR", Notification::ERROR, Notification::SESSION_FAILED};
constexpr Signal kAbort{"notify ABORT", Notification::ABORT, Notification::SESSION_FAILED};
constexpr Signal kComplete{"notify COMPLETE", Notification::COMPLETE, Notification::FINISHED};

class RepairService {
 public:
  RepairService(Env& env, const ServerOptions& options)
      : env_(env),
        options_(options),
        accepted_(env, kUnbounded, "accepted repairs"),
        mutex_(env, "repair service"),
        cancelled_(env, "repair"),
        // Keeps the connections of this life apart from those of earlier ones.
        last_connection_(
            static_cast<std::uint32_t>(env.RandomBelow(1'000'000'000, "connections"))) {}

  absl::Status Run() {
    DETSIM_ASSIGN_OR_RETURN(outlet_, env_.Bind());
    RpcServer server(env_, kPort);
    server.Handle(kConnect, [this](const Connect&, Connected& reply) {
      const MutexLock lock(mutex_);
      peers_.try_emplace(++last_connection_);
      reply.set_connection(last_connection_);
      return absl::OkStatus();
    });
    server.Handle(kDisconnect, [this](const Disconnect& request) {
      const MutexLock lock(mutex_);
      peers_.erase(request.connection());
    });
    HandleOnce(server, kSubscribe, [this](Peer& peer, const Subscribe& request, Done&) {
      const auto address = env_.Resolve(request.host(), static_cast<std::uint16_t>(request.port()));
      if (address.ok()) peer.subscriber = *address;
    });
    HandleOnce(server, kTriggerRepair, [this](Peer&, const TriggerRepair& request, Triggered& out) {
      out.set_command(Trigger(request.segment(), request.call().connection()));
    });
    HandleOnce(server, kInspect, [this](Peer&, const Inspect&, Activity& reply) {
      reply.set_repairing(repairing_ > 0);
      reply.set_pending_compactions(options_.pending_compactions());
    });
    HandleOnce(server, kCancelRepairs, [this](Peer&, const CancelRepairs&, Done&) {
      cancelled_up_to_ = last_command_;
      cancelled_.NotifyAll();
    });
    const Task executor = env_.Spawn("executor", [this] { Execute(); });
    return server.Run();
  }

 private:
  struct Job {
    Repaired repair;
    Duration time;
  };

  struct Peer {
    std::uint32_t last_call = 0;
    std::string last_reply;
    std::optional<Address> subscriber;
    std::uint32_t last_sequence = 0;
  };

  // Runs `handler` under the lock, for a request that is new to an open connection.
  template <class Request, class Reply, class Handler>
  void HandleOnce(RpcServer& server, const Method<Request, Reply>& method, Handler handler) {
    server.Handle(method, [this, handler](const Request& request, Reply& reply) {
      const MutexLock lock(mutex_);
      const auto found = peers_.find(request.call().connection());
      if (found == peers_.end() || request.call().number() < found->second.last_call) {
        return absl::UnavailableError("the JMX connection is closed");
      }
      Peer& peer = found->second;
      if (request.call().number() == peer.last_call) {
        std::ignore = reply.ParseFromString(peer.last_reply);
      } else {
        handler(peer, request, reply);
        peer.last_call = request.call().number();
        std::ignore = reply.SerializeToString(&peer.last_reply);
      }
      return absl::OkStatus();
    });
  }

  std::uint32_t Trigger(std::uint32_t segment, std::uint32_t connection) {
    const std::optional<Duration> time = options_.repair_time(segment);
    const Repaired repair{segment, connection, time ? ++last_command_ : 0};
    if (!time) {
      options_.on_repaired(repair);
      return 0;
    }
    ++repairing_;
    accepted_.TrySend({repair, *time});
    return repair.command;
  }

  // Repairs are tasks of the node, not of the request that triggered them. So a replay knows a
  // repair's messages by its segment, whoever asked for it.
  void Execute() {
    TaskGroup repairs(env_);
    for (auto job = accepted_.Receive(); job.ok(); job = accepted_.Receive()) {
      repairs.Spawn(Concat("repair-", job->repair.segment), [this, job = *job] {
        const MutexLock lock(mutex_);
        Repair(job.repair, job.time);
        --repairing_;
      });
    }
  }

  void Repair(const Repaired& repair, Duration time) {
    const auto emit = [&](std::initializer_list<Signal> signals) {
      for (const Signal& signal : signals) Emit(signal, repair.command);
    };
    const auto mishap = static_cast<Mishap>(
        env_.Choose("repair fails", static_cast<int>(Mishap::kCount), DescribeMishap));
    const Emission emission = ChooseEmission();

    if (!Work(repair, kPreparation)) return emit({kAbort, kComplete});
    if (mishap == Mishap::kErrorWithoutStart) return emit({kError, kComplete});
    if (mishap == Mishap::kLoneComplete) return emit({kComplete});
    if (emission != Emission::kStartAfterSuccess) emit({kStart});

    if (!Work(repair, time / 2)) return emit({kAbort, kComplete});
    if (mishap == Mishap::kError) return emit({kError, kComplete});
    emit({kProgress});
    if (!Work(repair, time / 2)) return emit({kAbort, kComplete});

    options_.on_repaired(repair);
    switch (emission) {
      case Emission::kInOrder:
        return emit({kSuccess, kComplete});
      case Emission::kCompleteBeforeSuccess:
        return emit({kComplete, kSuccess});
      case Emission::kStartAfterSuccess:
        return emit({kSuccess, kStart, kComplete});
    }
  }

  Emission ChooseEmission() {
    if (options_.emission) return *options_.emission;
    if (env_.Buggify("COMPLETE before SUCCESS")) return Emission::kCompleteBeforeSuccess;
    const bool late = options_.may_start_late && env_.Buggify("START after SUCCESS");
    return late ? Emission::kStartAfterSuccess : Emission::kInOrder;
  }

  // Lets `time` pass, with the lock released. False if the repair was cancelled first.
  bool Work(const Repaired& repair, Duration time) {
    const auto cancelled = [&] { return repair.command <= cancelled_up_to_; };
    return absl::IsDeadlineExceeded(cancelled_.Await(mutex_, cancelled, time));
  }

  void Emit(const Signal& signal, std::uint32_t command) {
    Notification notification;
    notification.set_kind(options_.legacy_kinds ? signal.legacy_kind : signal.kind);
    if (notification.kind() == Notification::UNKNOWN) return;
    notification.set_command(command);
    for (auto& [connection, peer] : peers_) {
      if (peer.subscriber && env_.Buggify("fetch fails")) peer.subscriber.reset();
      if (!peer.subscriber) continue;
      notification.set_sequence(++peer.last_sequence);
      notification.set_connection(connection);
      const SendOptions send{.label = signal.label, .meaning = {.body = &notification}};
      outlet_.Send(*peer.subscriber, notification.SerializeAsString(), send).IgnoreError();
    }
  }

  Env& env_;
  const ServerOptions& options_;
  Channel<Job> accepted_;
  Socket outlet_;  // For notifications.
  Mutex mutex_;    // Guards all of the below.
  CondVar cancelled_;
  // Newest first, so that connections which were never closed do not renumber the others' sends.
  std::map<std::uint32_t, Peer, std::greater<>> peers_;
  std::uint32_t last_connection_;
  std::uint32_t last_command_ = 0;
  std::uint32_t cancelled_up_to_ = 0;
  int repairing_ = 0;
};

}  // namespace

absl::Status Serve(Env& env, const ServerOptions& options) {
  return RepairService(env, options).Run();
}

}  // namespace detsim::jmx
