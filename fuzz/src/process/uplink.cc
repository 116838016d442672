#include "process/uplink.h"

#include <google/protobuf/message_lite.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "process/last_words.h"

namespace detsim::runner {

void Uplink::Send(Frame kind, std::string_view payload) {
  std::array<char, kFrameHeaderSize> header = {};
  const auto size = static_cast<std::uint32_t>(payload.size());
  std::memcpy(header.data(), &size, sizeof size);
  header.back() = static_cast<char>(kind);
  Append({header.data(), header.size()});
  Append(payload);
}

void Uplink::Send(Frame kind, const google::protobuf::MessageLite& message) {
  message.SerializeToString(&scratch_);
  Send(kind, scratch_);
}

void Uplink::SendNumbers(Frame kind, std::span<const std::uint64_t> numbers) {
  Send(kind, {reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()});
}

void Uplink::Append(std::string_view bytes) {
  const std::size_t capacity = outbox_.ring.size();
  while (!bytes.empty()) {
    const std::uint64_t written = outbox_.written.load(std::memory_order_relaxed);
    if (written - flushed_ == capacity) Flush();
    const std::size_t at = written % capacity;
    const std::size_t room = std::min(capacity - at, capacity - (written - flushed_));
    const std::size_t copied = bytes.copy(&outbox_.ring[at], room);
    outbox_.written.store(written + copied, std::memory_order_release);
    bytes.remove_prefix(copied);
  }
}

void Uplink::Flush() {
  // Neither a parent that is slow to read nor this call's errno may affect the run.
  const bool was_watching = WatchingRun();
  const int saved_errno = errno;
  WatchRun(false);
  const std::size_t capacity = outbox_.ring.size();
  while (flushed_ < outbox_.written) {
    const std::size_t at = flushed_ % capacity;
    const std::size_t size = std::min(capacity - at, outbox_.written - flushed_);
    const ssize_t sent = send(socket_, &outbox_.ring[at], size, MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) _exit(EXIT_FAILURE);
    flushed_ += std::max<ssize_t>(sent, 0);
  }
  WatchRun(was_watching);
  errno = saved_errno;
}

void Uplink::Receive(std::span<std::uint64_t> numbers) const {
  for (std::span<std::byte> rest = std::as_writable_bytes(numbers); !rest.empty();) {
    const ssize_t got = recv(socket_, rest.data(), rest.size(), 0);
    if (got == 0 || (got < 0 && errno != EINTR)) _exit(EXIT_FAILURE);
    rest = rest.subspan(std::max<ssize_t>(got, 0));
  }
}

std::uint64_t NumberIn(std::string_view payload, std::size_t index) {
  std::uint64_t number = 0;
  if (payload.size() >= (index + 1) * sizeof number) {
    std::memcpy(&number, &payload[index * sizeof number], sizeof number);
  }
  return number;
}

bool ParseFrame(std::string_view payload, google::protobuf::MessageLite& message) {
  return message.ParseFromArray(payload.data(), static_cast<int>(payload.size()));
}

}  // namespace detsim::runner
