#ifndef DETSIM_POSIX_CALLS_PIPES_H_
#define DETSIM_POSIX_CALLS_PIPES_H_

#include <memory>
#include <string>

#include "calls/descriptors.h"

namespace detsim::internal::posix {

// An end of a pipe, or of a pair of local sockets, which is a pipe each way.
class PipeEnd final : public Endpoint {
 public:
  struct Pipe {
    std::string bytes;
    bool has_reader = true;
    bool has_writer = true;
    std::uint64_t changes = 0;
  };

  // Either pipe may be null.
  PipeEnd(Thread& thread, ObjectId object, std::shared_ptr<Pipe> in, std::shared_ptr<Pipe> out);
  ~PipeEnd() override { Shut(true, true); }

  IoResult Read(Thread& thread, std::span<char> buffer) override {
    return Receive(thread, buffer, 0);
  }
  IoResult Write(Thread& thread, std::string_view bytes) override { return Send(thread, bytes, 0); }
  Polled Poll() override;
  struct stat Stat() const override { return StatOfType(is_socket() ? S_IFSOCK : S_IFIFO); }

  bool is_socket() const { return in_ != nullptr && out_ != nullptr; }

  // `how` holds MSG_ flags.
  IoResult Receive(Thread& thread, std::span<char> buffer, int how);
  IoResult Send(Thread& thread, std::string_view bytes, int how);
  void Shut(bool reading, bool writing);

 private:
  void Notify(Pipe& pipe);

  Machine& node_;
  const ObjectId object_;
  const std::shared_ptr<Pipe> in_;
  const std::shared_ptr<Pipe> out_;
};

// Installs two connected ends.
IoResult OpenPipe(Thread& thread, int* descriptors, int flags, bool both_ways);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_PIPES_H_
