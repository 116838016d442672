#include "detsim/bucket/server.h"

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>

#include "detsim/bucket/client.h"
#include "detsim/text.h"
#include "methods.h"

namespace detsim::bucket {
namespace {

// The values of the choices. Only a write can have the last.
enum Fate : std::uint32_t {
  kAnswered,
  kUnavailable,
  kRateLimited,
  kUnauthorized,
  kAppliedButFails,
  kFates,
};

Label ChoiceFor(const WriteRequest& request) {
  if (request.kind() == WriteRequest::DELETE) return "delete fails";
  const bool creates = request.kind() == WriteRequest::PUT || request.kind() == WriteRequest::COPY;
  return creates ? Label("create fails") : Label("hold change fails");
}

absl::Status ErrorFor(std::uint32_t fate) {
  if (fate == kRateLimited) return absl::ResourceExhaustedError("429 rateLimitExceeded");
  if (fate == kUnauthorized) return absl::UnauthenticatedError("401 authError");
  return absl::UnavailableError("503 backendError");
}

std::string DescribeFate(std::uint32_t fate) {
  return Concat("the bucket answered ", ErrorFor(fate).message(),
                fate == kAppliedButFails ? ", but applied the write" : ", and did nothing");
}

}  // namespace

absl::Status Serve(Env& env, Storage& storage) {
  std::mutex mutex;  // Guards `storage`. It is never held across a wait.
  const auto read = [&](auto&& from_storage) {
    const std::uint32_t fate = env.Choose("read fails", kAppliedButFails, DescribeFate);
    if (fate != kAnswered) return ErrorFor(fate);
    const std::lock_guard lock(mutex);
    return from_storage();
  };

  RpcServer server(env, kPort);
  server.Handle(kStatMethod, [&](const ReadRequest& request, Metadata& metadata) {
    return read([&] { return storage.Stat(request.name(), metadata); });
  });
  server.Handle(kGetMethod, [&](const ReadRequest& request, Content& content) {
    return read([&] { return storage.Get(request.name(), content); });
  });
  server.Handle(kListMethod, [&](const ListRequest& request, Page& page) {
    return read([&] {
      storage.List(request, page);
      page.set_date(ToWire(std::chrono::floor<std::chrono::seconds>(env.WallNow())));
      return absl::OkStatus();
    });
  });
  server.Handle(kWriteMethod, [&](const WriteRequest& request, Written&) {
    const std::uint32_t fate = env.Choose(ChoiceFor(request), kFates, DescribeFate);
    if (fate != kAnswered && fate != kAppliedButFails) return ErrorFor(fate);
    const std::lock_guard lock(mutex);
    const absl::Status status = storage.Apply(request, env.WallNow());
    return fate == kAppliedButFails ? ErrorFor(fate) : status;
  });
  return server.Run();
}

}  // namespace detsim::bucket
