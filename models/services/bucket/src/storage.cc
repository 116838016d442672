#include "detsim/bucket/storage.h"

#include <algorithm>
#include <utility>

#include "detsim/label.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::bucket {
namespace {

absl::Status NoSuchObject(const std::string& name) {
  return absl::NotFoundError(Concat("404 notFound: ", name));
}

absl::Status Refusal(const std::string& name, const Object& object) {
  return absl::PermissionDeniedError(
      Concat(object.held ? "403 objectUnderActiveHold: " : "403 retentionPolicyNotMet: ", name));
}

void Describe(const std::string& name, const Object& object, Metadata& metadata) {
  metadata.set_name(name);
  metadata.set_size(object.data.size());
  metadata.set_checksum(object.checksum);
  metadata.set_held(object.held);
  if (!object.held) metadata.set_retained_until(ToWire(object.retained_until));
  metadata.set_created(ToWire(object.created));
  metadata.set_generation(object.generation);
  metadata.set_metageneration(object.metageneration);
}

// `object` is null if there is none.
absl::Status CheckPreconditions(const WriteRequest& request, const Object* object) {
  if ((request.has_if_generation_match() &&
       request.if_generation_match() != (object ? object->generation : 0)) ||
      (request.has_if_metageneration_match() &&
       (object == nullptr || request.if_metageneration_match() != object->metageneration))) {
    return absl::FailedPreconditionError(Concat("412 conditionNotMet: ", request.name()));
  }
  return absl::OkStatus();
}

}  // namespace

std::uint64_t ChecksumOf(std::string_view data) { return ObjectNamed(data); }

const Object* Storage::Find(std::string_view name) const {
  const auto found = objects_.find(name);
  return found == objects_.end() ? nullptr : &found->second;
}

absl::Status Storage::Stat(const std::string& name, Metadata& metadata) const {
  const Object* object = Find(name);
  if (object == nullptr) return NoSuchObject(name);
  Describe(name, *object, metadata);
  return absl::OkStatus();
}

absl::Status Storage::Get(const std::string& name, Content& content) const {
  const Object* object = Find(name);
  if (object == nullptr) return NoSuchObject(name);
  content.set_data(object->data);
  return absl::OkStatus();
}

void Storage::List(const ListRequest& request, Page& page) const {
  const int limit = static_cast<int>(
      request.limit() == 0 ? kMaxPageSize : std::min(request.limit(), kMaxPageSize));
  auto next = request.after() < request.prefix() ? objects_.lower_bound(request.prefix())
                                                 : objects_.upper_bound(request.after());
  for (; next != objects_.end() && next->first.starts_with(request.prefix()); ++next) {
    if (page.objects_size() == limit) return page.set_more(true);
    Describe(next->first, next->second, *page.add_objects());
  }
}

absl::Status Storage::Apply(const WriteRequest& request, WallTime now) {
  if (request.name().empty()) return absl::InvalidArgumentError("400 an object needs a name");
  if (!WriteRequest::Kind_IsValid(request.kind())) {
    return absl::InvalidArgumentError(Concat("400 unknown kind of write ", request.kind()));
  }
  if (request.expires() != 0 && request.kind() > WriteRequest::DELETE) {
    return absl::InvalidArgumentError("400 a signed URL cannot patch an object");
  }
  if (request.expires() != 0 && ToWire(now) >= request.expires()) {
    return absl::InvalidArgumentError(Concat("400 the request has expired: ", request.name()));
  }
  if (request.kind() == WriteRequest::PUT) return Create(request, request.data(), now);
  if (request.kind() == WriteRequest::COPY) {
    const Object* source = Find(request.source());
    return source == nullptr ? NoSuchObject(request.source()) : Create(request, source->data, now);
  }

  const auto found = objects_.find(request.name());
  if (found == objects_.end()) return NoSuchObject(request.name());
  Object& object = found->second;
  DETSIM_RETURN_IF_ERROR(CheckPreconditions(request, &object));
  if (request.kind() == WriteRequest::DELETE) {
    if (object.ProtectedAt(now)) return Refusal(request.name(), object);
    const auto deleted = objects_.extract(found);
    Notify({Change::kDeleted, request.name(), deleted.mapped(), request});
    return absl::OkStatus();
  }

  ++object.metageneration;
  const bool hold = request.kind() == WriteRequest::HOLD;
  if (request.kind() == WriteRequest::TOUCH || object.held == hold) return absl::OkStatus();
  object.held = hold;
  if (!hold) {
    object.released = true;
    object.retained_until = now + policy_.retention;
  }
  Notify({hold ? Change::kHeld : Change::kReleased, request.name(), object, request});
  return absl::OkStatus();
}

absl::Status Storage::Create(const WriteRequest& request, const std::string& data, WallTime now) {
  DETSIM_RETURN_IF_ERROR(CheckPreconditions(request, Find(request.name())));
  Object& object = objects_[request.name()];
  if (object.ProtectedAt(now)) {
    Notify({Change::kOverwriteRefused, request.name(), object, request});
    return Refusal(request.name(), object);
  }
  object = {.data = data,
            .checksum = ChecksumOf(data),
            .held = policy_.default_hold,
            .generation = ++last_generation_,
            .created = now,
            .retained_until = now + policy_.retention};
  Notify({Change::kCreated, request.name(), object, request});
  return absl::OkStatus();
}

void Storage::OnChange(std::function<void(const Change&)> observer) {
  observers_.push_back(std::move(observer));
}

void Storage::Notify(const Change& change) const {
  for (const auto& observer : observers_) observer(change);
}

}  // namespace detsim::bucket
