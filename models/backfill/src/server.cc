#include "detsim/backfill/server.h"

#include <functional>

#include "context.h"
#include "detsim/status_macros.h"
#include "indexes.h"
#include "items.h"
#include "propagation.h"
#include "queue.h"
#include "reads.h"
#include "recovery.h"
#include "ttl.h"

namespace detsim::backfill {

absl::Status Serve(Env& env, const Config& config, const Behaviour& behaviour) {
  if (config.page_size == 0 || config.queue_partitions == 0) {
    return absl::InvalidArgumentError("page_size and queue_partitions must be at least 1");
  }
  const Context context{env, config, behaviour};
  Queue queue(context);
  Recovery recovery(context, queue);

  RpcServer server(env, kPort);
  server.Handle(kAddIndex, [&](const AddIndex& request, Done&) {
    DETSIM_RETURN_IF_ERROR(HandleAddIndex(context, request));
    recovery.Wake();
    return absl::OkStatus();
  });
  server.Handle(kDeleteIndex, [&](const DeleteIndex& request, Done&) {
    return HandleDeleteIndex(context, request);
  });
  server.Handle(kWriteItem, [&](const WriteItem& request, Done&) {
    return HandleWriteItem(context, queue, request);
  });
  server.Handle(kGetItem, std::bind_front(HandleGetItem, std::cref(context)));
  server.Handle(kReadIndex, std::bind_front(HandleReadIndex, std::cref(context)));
  server.Handle(kEnableTtl,
                [&](const EnableTtl& request, Done&) { return HandleEnableTtl(context, request); });
  server.Handle(kStartWorker, [&](const StartWorker& request, Done&) {
    recovery.Start(request.scope());
    return absl::OkStatus();
  });
  server.Handle(kStopWorker, [&](const StopWorker&, Done&) {
    recovery.Stop();
    return absl::OkStatus();
  });

  if (config.worker_scope) recovery.Start(*config.worker_scope, config.uptime);
  TaskGroup propagation(env);
  for (std::uint32_t i = 0; config.propagates && i < config.queue_partitions; ++i) {
    propagation.Spawn(Concat("propagation-", i),
                      [&, i] { RunPropagationWorker(context, queue, i); });
  }
  return server.Run();
}

}  // namespace detsim::backfill
