#include "detsim/internal/process/parent_channel.h"

#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <tuple>

#include "detsim/internal/process/crash_record.h"
#include "detsim/internal/process/forks.h"

namespace detsim::runner {
namespace {

ino_t InodeOf(int descriptor) {
  struct stat status = {};
  return fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

}  // namespace

void Mailbox::Open() {
  sem_init(&room_made, /*pshared=*/1, 0);
  sem_init(&assigned, /*pshared=*/1, 0);
}

void Mailbox::Assign(const Batch& next) {
  batch = next;
  sem_post(&assigned);
}

void Mailbox::Dismiss() {
  dismissed = true;
  sem_post(&assigned);
}

void Mailbox::TakeInto(std::string& bytes) {
  const std::size_t at = taken % ring.size();
  // A run's stray write can have changed the counts.
  const std::size_t size = std::min<std::uint64_t>(written - taken, ring.size());
  if (size == 0) return;
  const std::size_t before_wrap = std::min(size, ring.size() - at);
  bytes.append(&ring[at], before_wrap).append(ring.data(), size - before_wrap);
  taken += size;
  sem_post(&room_made);
}

ParentChannel::ParentChannel(Mailbox& mailbox, int doorbell, std::atomic<bool>& waiting)
    : mailbox_(mailbox),
      doorbell_(doorbell),
      doorbell_inode_(InodeOf(doorbell)),
      waiting_(waiting) {}

void ParentChannel::Send(Frame kind, std::string_view payload) {
  if (IsForkedCopy()) return;
  std::array<char, kFrameHeaderSize> header = {};
  const auto size = static_cast<std::uint32_t>(payload.size());
  std::memcpy(header.data(), &size, sizeof size);
  header.back() = static_cast<char>(kind);
  Append({header.data(), header.size()});
  Append(payload);
}

void ParentChannel::Send(Frame kind, const google::protobuf::MessageLite& message) {
  std::ignore = message.SerializeToString(&scratch_);
  Send(kind, scratch_);
}

void ParentChannel::SendNumbers(Frame kind, std::span<const std::uint64_t> numbers) {
  Send(kind, {reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()});
}

std::size_t ParentChannel::Room() const {
  return mailbox_.ring.size() - (mailbox_.written - mailbox_.taken);
}

void ParentChannel::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    if (Room() == 0) {
      // Neither a parent that is slow to read nor these calls' errno may affect the run.
      const int saved_errno = errno;
      waiting_ = true;
      WakeParent();
      while (Room() == 0) sem_wait(&mailbox_.room_made);
      waiting_ = false;
      errno = saved_errno;
    }
    const std::size_t at = mailbox_.written % mailbox_.ring.size();
    const std::size_t copied =
        bytes.copy(&mailbox_.ring[at], std::min(Room(), mailbox_.ring.size() - at));
    mailbox_.written += copied;
    bytes.remove_prefix(copied);
  }
}

// A run may have closed the socket, and opened one of its own under the same number.
void ParentChannel::WakeParent() const {
  if (InodeOf(doorbell_) == doorbell_inode_) send(doorbell_, "!", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

Batch ParentChannel::AwaitBatch() {
  while (sem_wait(&mailbox_.assigned) != 0) continue;
  if (mailbox_.dismissed) ExitChild(EXIT_SUCCESS);
  return mailbox_.batch;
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
