// The standard streams and the devices. None takes a step, so printing never changes a run.

#include <unistd.h>

#include <algorithm>

#include "calls/descriptors.h"
#include "calls/entropy.h"

namespace detsim::internal::posix {
namespace {

class Device final : public Description {
 public:
  enum class Type { kStream, kNull, kZero, kFull, kRandom };

  // `output` is the host's descriptor for what is written, if any.
  explicit Device(Type type, int output = -1) : type_(type), output_(output) {}

  Type type() const { return type_; }

  IoResult Read(Thread& thread, std::span<char> buffer) override {
    if (type_ == Type::kStream || type_ == Type::kNull) return 0;
    std::ranges::fill(buffer, 0);
    if (type_ == Type::kRandom) FillRandomly(thread, buffer);
    return static_cast<IoResult>(buffer.size());
  }

  IoResult Write(Thread& thread, std::string_view bytes) override {
    const auto size = static_cast<IoResult>(bytes.size());
    if (output_ < 0) return type_ == Type::kFull ? -ENOSPC : size;
    thread.engine.scheduler.Note(Event::LOG, &thread.node,
                                 output_ == STDOUT_FILENO ? "stdout" : "stderr", {},
                                 bytes.substr(0, bytes.find_last_not_of('\n') + 1));
    while (!bytes.empty()) {
      const ssize_t written = write(output_, bytes.data(), bytes.size());
      if (written <= 0) break;
      bytes.remove_prefix(written);
    }
    return size;
  }

  IoResult Seek(Thread& /*thread*/, std::int64_t /*offset*/, int /*whence*/) override {
    return output_ < 0 ? 0 : -ESPIPE;
  }
  bool SupportsEpoll() const override { return type_ == Type::kStream || type_ == Type::kRandom; }
  struct stat Stat() const override { return StatOfType(S_IFCHR); }

 private:
  const Type type_;
  const int output_;
};

}  // namespace

std::shared_ptr<Description> OpenDevice(std::string_view path) {
  using enum Device::Type;
  if (path == "/dev/null") return std::make_shared<Device>(kNull);
  if (path == "/dev/full") return std::make_shared<Device>(kFull);
  if (path == "/dev/stdin") return std::make_shared<Device>(kStream);
  if (path == "/dev/stdout") return std::make_shared<Device>(kStream, STDOUT_FILENO);
  if (path == "/dev/stderr") return std::make_shared<Device>(kStream, STDERR_FILENO);
  if (path == "/dev/zero") return std::make_shared<Device>(kZero);
  if (path == "/dev/random" || path == "/dev/urandom") return std::make_shared<Device>(kRandom);
  return nullptr;
}

bool IsZeroDevice(const Description& description) {
  const auto* const device = dynamic_cast<const Device*>(&description);
  return device != nullptr && device->type() == Device::Type::kZero;
}

void OpenStandardStreams(Process& process) {
  for (const char* path : {"/dev/stdin", "/dev/stdout", "/dev/stderr"}) {
    Install(process, OpenDevice(path), 0);
  }
}

}  // namespace detsim::internal::posix
