// The standard streams and the devices. None takes a step, so printing never changes a run.

#include <unistd.h>

#include <algorithm>

#include "calls/descriptors.h"
#include "calls/entropy.h"

namespace detsim::internal::posix {
namespace {

class Device final : public Description {
 public:
  enum class Gives { kNothing, kZeros, kEntropy };

  // `output` is the host's descriptor for what is written, if any.
  explicit Device(Gives gives, int output = -1) : gives_(gives), output_(output) {}

  IoResult Read(Thread& thread, std::span<char> buffer) override {
    if (gives_ == Gives::kNothing) return 0;
    std::ranges::fill(buffer, 0);
    if (gives_ == Gives::kEntropy) FillRandomly(thread, buffer);
    return static_cast<IoResult>(buffer.size());
  }

  IoResult Write(Thread& thread, std::string_view bytes) override {
    const auto size = static_cast<IoResult>(bytes.size());
    if (output_ < 0) return size;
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

  IoResult Seek(std::int64_t /*offset*/, int /*whence*/) override {
    return output_ < 0 ? 0 : -ESPIPE;
  }
  struct stat Stat() const override { return StatOfType(S_IFCHR); }

 private:
  const Gives gives_;
  const int output_;
};

}  // namespace

std::shared_ptr<Description> OpenDevice(std::string_view path) {
  using enum Device::Gives;
  if (path == "/dev/null" || path == "/dev/stdin") return std::make_shared<Device>(kNothing);
  if (path == "/dev/stdout") return std::make_shared<Device>(kNothing, STDOUT_FILENO);
  if (path == "/dev/stderr") return std::make_shared<Device>(kNothing, STDERR_FILENO);
  if (path == "/dev/zero") return std::make_shared<Device>(kZeros);
  if (path == "/dev/random" || path == "/dev/urandom") return std::make_shared<Device>(kEntropy);
  return nullptr;
}

void OpenStandardStreams(Process& process) {
  for (const char* path : {"/dev/stdin", "/dev/stdout", "/dev/stderr"}) {
    Install(process, OpenDevice(path), 0);
  }
}

}  // namespace detsim::internal::posix
