#include "workers.h"

#include <algorithm>
#include <array>
#include <utility>

#include "checks.h"
#include "detsim/backfill/server.h"
#include "stored.h"

namespace detsim::backfill {
namespace {

const cassandra::Mutation* FirstWriteOf(const SentMessage& request) {
  const auto* batch = request.As<cassandra::Batch>();
  return batch ? &batch->mutations(0) : request.As<cassandra::Mutation>();
}

// A statement is put down to recovery unless it is labelled as other work. No label excuses a
// claim, a heartbeat or an activation.
bool IsRecoverys(const SentMessage& request) {
  constexpr std::array kOtherWork = {"propagation ", "write ", "read ", "add ", "delete ", "ttl "};
  const cassandra::Mutation* write = FirstWriteOf(request);
  if (write != nullptr && write->table() == kIndexCatalog) {
    const auto cells = cassandra::Cells::FromText(write->set());
    if (cells.Has("heartbeat") || cells.Is("status", "ACTIVE")) return true;
  }
  return std::ranges::none_of(kOtherWork,
                              [&](const char* work) { return request.label.starts_with(work); });
}

// What a backfill whose scan was over when the stop came still does: activate, and release.
bool ConcludesBuild(const SentMessage& request) {
  const cassandra::Mutation* write = FirstWriteOf(request);
  if (write == nullptr) return false;
  if (LocalName(write->table()) == kHolds) return write->kind() == cassandra::Mutation::DELETE;
  return cassandra::Cells::FromText(write->set()).Is("status", "ACTIVE");
}

}  // namespace

std::optional<std::string_view> TextAfter(std::string_view prefix, std::string_view line) {
  if (!line.starts_with(prefix)) return std::nullopt;
  return line.substr(prefix.size());
}

Workers::Workers(Sim& sim, const cassandra::Storage& storage) : sim_(sim), storage_(storage) {
  sim.OnLog(Severity::kInfo, std::bind_front(&Workers::OnLog, this));
  sim.OnSend(std::bind_front(&Workers::OnSend, this));
  sim.OnCrash([this](std::string_view node) {
    Worker& worker = workers_[std::string(node)];
    worker.state = State::kReturned;
    worker.must_not_start = false;
    ++worker.commands_and_crashes;
  });
}

std::function<void()> Workers::Command(const std::string& server,
                                       std::optional<std::string> scope) {
  Worker& worker = workers_[server];
  worker.must_not_start = false;
  const bool alone = worker.unanswered_commands++ == 0;
  return [this, &worker, server, scope = std::move(scope), alone,
          number = ++worker.commands_and_crashes] {
    --worker.unanswered_commands;
    // Another command or a crash may have come between the work and its answer.
    if (!alone || number != worker.commands_and_crashes) return;
    worker.must_not_start = !scope;
    if (!scope && worker.state != State::kReturned) {
      sim_.Fail(kStopIsFinal,
                Concat(server, " acknowledged a stop before its worker had returned"));
    }
    if (scope && (worker.state != State::kRunning || worker.scope != *scope)) {
      sim_.Fail(kScopeRespected,
                Concat(server, " acknowledged a worker for ",
                       scope->empty() ? "all accounts" : "account " + *scope, ", but runs none"));
    }
  };
}

void Workers::OnLog(const LogLine& line) {
  Worker& worker = workers_[std::string(line.node)];
  if (const auto scope = TextAfter(kLogWorkerStarted, line.text)) {
    if (worker.must_not_start) FailStop(line.node, "started a worker unasked", worker.state);
    worker.scope = *scope == kLogAnyAccount ? "" : *scope;
    worker.state = State::kRunning;
  }
  State& state = worker.state;
  if (line.text == kLogWorkerStopping && state == State::kRunning) state = State::kStopping;
  if (line.text == kLogWorkerReturned) state = State::kReturned;
  if (const auto table = TextAfter(kLogScanFinished, line.text);
      table && state != State::kRunning) {
    FailStop(line.node, Concat("went on to activate ", *table), state);
  }
}

void Workers::OnSend(const SentMessage& message) {
  if (message.is_reply || !message.from.starts_with("server-")) return;
  const Worker& worker = workers_[std::string(message.from)];
  const bool may_send_anything = worker.state == State::kRunning && worker.scope.empty();
  if (may_send_anything || !IsRecoverys(message)) return;
  if (worker.state == State::kReturned ||
      (worker.state == State::kStopping && !ConcludesBuild(message))) {
    FailStop(message.from, Concat("sent '", message.label, "'"), worker.state);
  }
  if (worker.scope.empty()) return;
  const std::string account = AccountChangedBy(message);
  if (account.empty() || account == worker.scope) return;
  sim_.Fail(kScopeRespected,
            Concat("the recovery worker on ", message.from, " serves account ", worker.scope,
                   " but sent '", message.label, "' for account ", account));
}

void Workers::FailStop(std::string_view node, std::string_view deed, State state) {
  sim_.Fail(kStopIsFinal, Concat(node, " ", deed, " after its recovery worker ",
                                 state == State::kReturned ? "had returned" : "was told to stop"));
}

std::string Workers::AccountChangedBy(const SentMessage& request) const {
  if (const auto* change = request.As<cassandra::SchemaChange>()) {
    return std::string(AccountOf(change->name()));
  }
  const cassandra::Mutation* write = FirstWriteOf(request);
  if (write == nullptr) return "";
  if (write->table() == kIndexCatalog) return OwnerOf(storage_, write->partition());
  return std::string(AccountOf(write->table()));
}

}  // namespace detsim::backfill
