#include "fence.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>

#include "agent_client.h"
#include "detsim/status_macros.h"

namespace detsim::holds {
namespace {

bool IsUnsettled(const TaskRecord& task) { return task.run && task.run->unsettled; }

absl::Status TouchEveryObject(const AgentClient& agent, std::size_t batch_size) {
  absl::Status status;
  std::vector<bucket::Metadata> batch;
  const auto send = [&] {
    if (status.ok() && !batch.empty())
      status = agent.RunHoldJob("touch objects", bucket::WriteRequest::TOUCH, batch);
    batch.clear();
  };
  DETSIM_RETURN_IF_ERROR(agent.List("list objects to touch", "", [&](bucket::Metadata& object) {
    batch.push_back(std::move(object));
    if (batch.size() == batch_size) send();
  }));
  send();
  return status;
}

}  // namespace

absl::Status FenceHoldChanges(const Session& session, const Store& store,
                              const std::vector<TaskRecord>& tasks) {
  if (std::ranges::none_of(tasks, IsUnsettled)) return absl::OkStatus();
  session.env.Sometimes("an attempt fences the hold changes of another");
  for (const std::string& name : session.AllBuckets()) {
    DETSIM_RETURN_IF_ERROR(TouchEveryObject(AgentClient(session, name), session.config.batch_size));
  }
  for (const TaskRecord& task : tasks) {
    if (IsUnsettled(task)) DETSIM_RETURN_IF_ERROR(store.Settle(task.spec.name(), *task.run));
  }
  return absl::OkStatus();
}

}  // namespace detsim::holds
