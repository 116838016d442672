// The kernel's asynchronous I/O. A task of the node carries out each request, so requests overlap
// with the program and with each other, and end with its process.

#include <linux/aio_abi.h>
#include <sys/mman.h>

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "calls/event_counter.h"
#include "calls/files.h"
#include "calls/memory.h"
#include "calls/signals.h"
#include "calls/system_calls.h"
#include "core/modules.h"

namespace detsim::internal::posix {
namespace {

struct AioContext {
  std::size_t capacity;
  ObjectId object;
  std::size_t in_flight = 0;
  std::deque<io_event> completed;
};

// An id is the address of a page of zeros, in which libaio looks for a ring and finds none.
struct AioContexts {
  std::map<char*, std::shared_ptr<AioContext>> by_id;
};

std::shared_ptr<AioContext> FindContext(Thread& thread, char* id) {
  const auto& contexts = thread.process.StateOf<AioContexts>().by_id;
  const auto found = contexts.find(id);
  return found != contexts.end() ? found->second : nullptr;
}

struct AioRequest {
  bool reads() const { return opcode == IOCB_CMD_PREAD || opcode == IOCB_CMD_PREADV; }
  bool writes() const { return opcode == IOCB_CMD_PWRITE || opcode == IOCB_CMD_PWRITEV; }

  // The program's buffers are in use until this returns, as with a real device.
  IoResult CarryOut(Process& process, DiskFile& file, const IoCall& call) const {
    SimDisk& disk = process.node.disk().process;
    process.layer.globals.Use(process.globals);
    if (writes()) return file.WriteWhole(offset, Gather(parts), how, call);
    if (!reads()) return disk.Sync(file.id(), call);
    std::string bytes(SizeOf(parts), '\0');
    const IoResult count = disk.Read(file.id(), offset, bytes, call);
    process.layer.globals.Use(process.globals);
    if (count > 0) CopyInto(parts, std::string_view(bytes).substr(0, count));
    return count;
  }

  void Complete(Process& process, IoResult result) const {
    --context->in_flight;
    context->completed.push_back({data, control_block, result, 0});
    if (counter != nullptr) counter->Add(1);
    WakePollers(process.node);
  }

  std::shared_ptr<AioContext> context;
  std::shared_ptr<EventCounter> counter;  // May be null.
  std::uint64_t data;
  std::uint64_t control_block;
  int opcode;
  int how;
  std::int64_t offset;
  std::vector<iovec> parts;
};

// NOLINTBEGIN(performance-no-int-to-ptr): the kernel's structure holds pointers as numbers.
IoResult FindParts(const iocb& block, std::vector<iovec>& parts) {
  const iovec whole = {reinterpret_cast<void*>(block.aio_buf), block.aio_nbytes};
  std::span<const iovec> given(&whole, 1);
  if (block.aio_lio_opcode == IOCB_CMD_PREADV || block.aio_lio_opcode == IOCB_CMD_PWRITEV) {
    given = {reinterpret_cast<const iovec*>(block.aio_buf), block.aio_nbytes};
  }
  if (const IoResult error = CheckParts(given.data(), given.size())) return error;
  parts.assign(given.begin(), given.end());
  return block.aio_offset < 0 ? -EINVAL : 0;
}
// NOLINTEND(performance-no-int-to-ptr)

void StartRequest(Thread& thread, std::shared_ptr<DiskFile> file, AioRequest request) {
  const DiskCall call = file->CallBy(thread);
  auto work = [&process = thread.process, file = std::move(file), request = std::move(request),
               call] { request.Complete(process, request.CarryOut(process, *file, call)); };
  Scheduler& scheduler = thread.engine.scheduler;
  if (scheduler.Spawn(thread.node, "aio", std::move(work), thread.site().where) == nullptr) {
    scheduler.LeaveForGood();
  }
}

IoResult SubmitOne(Thread& thread, const std::shared_ptr<AioContext>& context, const iocb* block) {
  if (block == nullptr) return -EFAULT;
  if (block->aio_reserved2 != 0) return -EINVAL;
  if (context->in_flight + context->completed.size() >= context->capacity) return -EAGAIN;
  const auto description = Find(thread, static_cast<int>(block->aio_fildes));
  if (description == nullptr) return -EBADF;
  AioRequest request = {context,
                        nullptr,
                        block->aio_data,
                        NumberOf(block),
                        block->aio_lio_opcode,
                        static_cast<int>(block->aio_rw_flags),
                        block->aio_offset};
  if ((block->aio_flags & IOCB_FLAG_RESFD) != 0) {
    const int counter = static_cast<int>(block->aio_resfd);
    request.counter = Find<EventCounter>(thread, counter);
    if (request.counter == nullptr) return Find(thread, counter) != nullptr ? -EINVAL : -EBADF;
  }
  if (request.opcode == IOCB_CMD_POLL) thread.Refuse(" with IOCB_CMD_POLL");
  if (request.reads() || request.writes()) {
    if ((request.how & ~kTransferFlags) != 0) return -EOPNOTSUPP;
    if (request.reads() ? !description->reads() : !description->writes()) return -EBADF;
    if (const IoResult error = FindParts(*block, request.parts)) return error;
  } else if (request.opcode != IOCB_CMD_FSYNC && request.opcode != IOCB_CMD_FDSYNC) {
    return -EINVAL;
  }
  auto file = std::dynamic_pointer_cast<DiskFile>(description);
  if (const auto directory = std::dynamic_pointer_cast<Directory>(description)) {
    file = directory->Adopt(thread);
  }
  auto* const host = dynamic_cast<HostFile*>(description.get());
  if (file == nullptr && host == nullptr) thread.Refuse(" on other than a file");
  ++context->in_flight;
  if (file != nullptr) return StartRequest(thread, std::move(file), std::move(request)), 0;
  const auto read = [&](auto buffer) { return host->ReadAt(thread, request.offset, buffer); };
  request.Complete(thread.process, Scatter(thread, request.parts, read));
  return 0;
}

IoResult Submit(Thread& thread, char* id, std::int64_t count, const iocb* const* blocks) {
  const std::shared_ptr<AioContext> context = FindContext(thread, id);
  if (context == nullptr || count < 0) return -EINVAL;
  thread.Step(context->object);
  for (std::int64_t i = 0; i < count; ++i) {
    if (const IoResult error = thread.Resume(SubmitOne(thread, context, blocks[i]))) {
      return i > 0 ? i : error;
    }
  }
  return count;
}

IoResult TakeEvents(Thread& thread, char* id, std::int64_t least, std::int64_t most,
                    io_event* events, const timespec* timeout) {
  const std::shared_ptr<AioContext> context = FindContext(thread, id);
  if (context == nullptr || least < 0 || least > most) return -EINVAL;
  const Time deadline = thread.DeadlineIn(timeout);
  thread.Step(context->object);
  std::deque<io_event>& completed = context->completed;
  const IoResult ended = AwaitCondition(thread, "asynchronous I/O in", deadline, [&] {
    return std::ssize(completed) >= least || FindContext(thread, id) != context;
  });
  if (FindContext(thread, id) != context) return -EINVAL;
  const std::int64_t count = std::min<std::int64_t>(most, std::ssize(completed));
  if (count == 0 && ended != 0 && ended != -EAGAIN) return -EINTR;
  std::copy_n(completed.begin(), count, events);
  completed.erase(completed.begin(), completed.begin() + count);
  return count;
}

IoResult SetUpContext(Thread& thread, unsigned events, char** id) {
  constexpr unsigned kMaxEvents = 65'536;  // Linux's default for fs.aio-max-nr.
  constexpr unsigned kSmallestRing = 127;
  if (events == 0 || *id != nullptr) return -EINVAL;
  if (events > kMaxEvents) return -EAGAIN;
  const IoResult page =
      MapMemory(thread, nullptr, kPageBytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page < 0) return page;
  *id = reinterpret_cast<char*>(page);  // NOLINT(performance-no-int-to-ptr)
  thread.process.StateOf<AioContexts>().by_id[*id] = std::make_shared<AioContext>(
      AioContext{std::max(2 * events, kSmallestRing), NewObject(thread)});
  return 0;
}

IoResult DestroyContext(Thread& thread, char* id) {
  const std::shared_ptr<AioContext> context = FindContext(thread, id);
  if (context == nullptr) return -EINVAL;
  thread.process.StateOf<AioContexts>().by_id.erase(id);
  WakePollers(thread.node);
  while (context->in_flight > 0) thread.WaitForEvents("asynchronous I/O in", kEndOfTime);
  return UnmapMemory(thread, id, kPageBytes);
}

}  // namespace

void AddAioCalls(CallTable& table) {
  table.Add(SYS_io_setup, SetUpContext);
  table.Add(SYS_io_submit, Submit);
  table.Add(SYS_io_getevents, TakeEvents);
  table.Add(SYS_io_pgetevents, [](Thread& thread, char* id, std::int64_t least, std::int64_t most,
                                  io_event* events, timespec* timeout, SignalSet** mask) {
    return WithSignalMask(thread, mask != nullptr ? *mask : nullptr,
                          [&] { return TakeEvents(thread, id, least, most, events, timeout); });
  });
  table.Add(SYS_io_destroy, DestroyContext);
  table.AddConstant({SYS_io_cancel}, -EINVAL);  // Linux cancels no request on a file.
}

}  // namespace detsim::internal::posix
