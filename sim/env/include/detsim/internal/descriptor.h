#ifndef DETSIM_INTERNAL_DESCRIPTOR_H_
#define DETSIM_INTERNAL_DESCRIPTOR_H_

#include <cstdint>
#include <utility>

namespace detsim::internal {

class DiskBackend;
class SocketBackend;
class StreamBackend;

using IoId = std::int64_t;  // Positive, and never reused by a back end.

class IoBackend {
 public:
  virtual ~IoBackend() = default;
  // Does nothing if `id` is closed already.
  virtual void Close(IoId id) = 0;
};

// Owns an open socket, stream, listener or file.
class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(IoBackend& backend, IoId id) : backend_(&backend), id_(id) {}
  Descriptor(Descriptor&& other) noexcept
      : backend_(std::exchange(other.backend_, nullptr)), id_(other.id_) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    if (this == &other) return *this;
    Close();
    backend_ = std::exchange(other.backend_, nullptr);
    id_ = other.id_;
    return *this;
  }
  ~Descriptor() { Close(); }

  // Null if it never held anything, or was moved from.
  IoBackend* backend() const { return backend_; }
  IoId id() const { return id_; }

  // Changes no member, since other tasks may be reading them.
  void Close() {
    if (backend_ != nullptr) backend_->Close(id_);
  }

 private:
  IoBackend* backend_ = nullptr;
  IoId id_ = 0;
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_DESCRIPTOR_H_
