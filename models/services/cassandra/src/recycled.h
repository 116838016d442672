#ifndef DETSIM_CASSANDRA_RECYCLED_H_
#define DETSIM_CASSANDRA_RECYCLED_H_

#include <memory>
#include <utility>
#include <vector>

namespace detsim::cassandra {

// An empty protobuf message, or a set of them, whose fields still have the memory of an earlier
// one.
template <class Message>
class Recycled {
 public:
  Recycled() {
    if (Spares().empty()) Spares().push_back(std::make_unique<Message>());
    message_ = std::move(Spares().back());
    Spares().pop_back();
  }
  Recycled(const Recycled&) = delete;
  Recycled& operator=(const Recycled&) = delete;
  ~Recycled() {
    message_->Clear();
    Spares().push_back(std::move(message_));
  }

  Message& operator*() const { return *message_; }
  Message* operator->() const { return message_.get(); }

 private:
  static std::vector<std::unique_ptr<Message>>& Spares() {
    thread_local std::vector<std::unique_ptr<Message>> spares;
    return spares;
  }

  std::unique_ptr<Message> message_;
};

}  // namespace detsim::cassandra

#endif  // DETSIM_CASSANDRA_RECYCLED_H_
