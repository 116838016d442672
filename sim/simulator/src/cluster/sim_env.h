#ifndef DETSIM_CLUSTER_SIM_ENV_H_
#define DETSIM_CLUSTER_SIM_ENV_H_

#include "detsim/env.h"

namespace detsim::internal {

class World;
struct NodeState;

// The simulator's back end of Env, for one node.
class SimEnv final : public Env {
 public:
  SimEnv(World& world, NodeState& node) : world_(world), node_(node) {}

  World& world() const { return world_; }
  NodeState& node() const { return node_; }

  std::string_view node_name() const override;
  void Yield(const Label& label, Location where) override;
  absl::Status Interruption() override;
  Instant Now() override;
  WallTime WallNow() override;
  absl::Status SleepUntil(Instant time, const Label& label, Location where) override;
  std::uint64_t Random(const Label& label) override;
  std::uint32_t Choose(const Label& label, std::uint32_t count, Location where) override;
  absl::StatusOr<Address> Resolve(std::string_view host, std::uint16_t port) override;
  Disk disk() override;
  bool LogEnabled(Severity severity) const override;
  void Sometimes(const Label& name, bool reached) override;
  void SetGauge(const Label& name, std::int64_t value) override;

 private:
  TaskId StartTask(std::string_view name, TaskBody body, Location where) override;
  absl::Status JoinTask(TaskId task, bool interruptible, Location where) override;
  void CancelTask(TaskId task) override;
  bool TaskFinished(TaskId task) override;
  TaskId CurrentTask() override;
  InterruptScope& CurrentScope() override;
  void Touch(const Label& label, ObjectId object, Location where) override;
  absl::Status WaitOnWord(const std::atomic<std::uint32_t>& word, std::uint32_t value,
                          const WordWait& wait) override;
  void WakeWord(const std::atomic<std::uint32_t>& word, bool all) override;
  absl::StatusOr<SocketId> OpenSocket(std::uint16_t port, Address& bound) override;
  void CloseSocket(SocketId socket) override;
  absl::Status SendDatagram(SocketId socket, Address to, std::string_view payload,
                            const SendOptions& options, Location where) override;
  absl::Status ReplyToDatagram(SocketId socket, Datagram& request, std::string_view payload,
                               Meaning meaning, Location where) override;
  absl::Status ReceiveDatagram(SocketId socket, Datagram& out, Duration timeout, const Label& label,
                               Location where) override;
  absl::Status ServeDatagrams(SocketId socket, absl::FunctionRef<void(Datagram&)> handler,
                              Location where) override;
  StreamBackend& stream_backend() override;
  void WriteLog(Severity severity, std::string_view line, Location where) override;

  World& world_;
  NodeState& node_;
};

}  // namespace detsim::internal

#endif  // DETSIM_CLUSTER_SIM_ENV_H_
