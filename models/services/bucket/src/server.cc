#include "detsim/bucket/server.h"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>

#include "detsim/bucket/client.h"
#include "detsim/text.h"
#include "methods.h"

namespace detsim::bucket {
namespace {

// The values of the choices. Only a write can have the last. One value more starts an outage.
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

// Longer than an agent goes on trying.
constexpr Duration kOutage = std::chrono::seconds(3);

std::string DescribeFate(std::uint32_t fate) {
  return Concat("the bucket answered ", ErrorFor(fate).message(),
                fate == kAppliedButFails ? ", but applied the write" : ", and did nothing");
}

}  // namespace

absl::Status Serve(Env& env, Storage& storage) {
  std::mutex mutex;  // Guards `storage`. It is never held across a wait.
  std::atomic<Instant> down_until = env.Now();
  const auto choose_fate = [&](const Label& label, std::uint32_t fates) -> std::uint32_t {
    if (env.Now() < down_until.load()) return kUnavailable;
    const std::uint32_t fate = env.Choose(label, fates + 1, [fates](std::uint32_t value) {
      return value < fates ? DescribeFate(value)
                           : Concat("the bucket answered every request with 503 for ", kOutage);
    });
    if (fate < fates) return fate;
    down_until = env.Now() + kOutage;
    return kUnavailable;
  };
  const auto read = [&](auto&& from_storage) {
    const std::uint32_t fate = choose_fate("read fails", kAppliedButFails);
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
    const std::uint32_t fate = choose_fate(ChoiceFor(request), kFates);
    if (fate != kAnswered && fate != kAppliedButFails) return ErrorFor(fate);
    const std::lock_guard lock(mutex);
    const absl::Status status = storage.Apply(request, env.WallNow());
    return fate == kAppliedButFails ? ErrorFor(fate) : status;
  });
  return server.Run();
}

}  // namespace detsim::bucket
