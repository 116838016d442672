// An example to copy: C++20 coroutines on one task, with Select as their event loop.

#include <coroutine>
#include <exception>
#include <vector>

#include "conformance.h"
#include "detsim/select.h"
#include "detsim/status_macros.h"

namespace detsim {
namespace {

// A coroutine that starts at once and frees itself.
struct Detached {
  // NOLINTBEGIN(readability-*): the language fixes these names.
  struct promise_type {
    Detached get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
  // NOLINTEND(readability-*)
};

class EventLoop {
 public:
  struct Awaiter : std::suspend_always {
    void await_suspend(std::coroutine_handle<> coroutine) const {  // NOLINT(readability-*)
      loop.sources_.push_back(source);
      loop.waiting_.push_back(coroutine);
    }

    EventLoop& loop;
    Source source;
  };

  Awaiter Ready(Source source) { return {{}, *this, source}; }

  // Until no coroutine waits.
  absl::Status Run(Env& env) {
    while (!waiting_.empty()) {
      DETSIM_ASSIGN_OR_RETURN(const std::size_t ready, Select(env, sources_));
      const std::coroutine_handle<> coroutine = waiting_[ready];
      sources_.erase(sources_.begin() + static_cast<std::ptrdiff_t>(ready));
      waiting_.erase(waiting_.begin() + static_cast<std::ptrdiff_t>(ready));
      coroutine.resume();
    }
    return absl::OkStatus();
  }

 private:
  std::vector<Source> sources_;
  std::vector<std::coroutine_handle<>> waiting_;
};

Detached Echo(EventLoop& loop, Socket& socket) {
  co_await loop.Ready(socket);
  Datagram request;
  if (socket.Receive(request, 0s).ok()) socket.Reply(request, request.payload).IgnoreError();
}

Detached Ask(EventLoop& loop, Socket& socket, Address server, Datagram& reply) {
  socket.Send(server, "hello").IgnoreError();
  co_await loop.Ready(socket);
  socket.Receive(reply, 0s).IgnoreError();
}

DETSIM_CONFORMS(Coroutines, ShareOneTask) {
  Socket server = env.Bind().value();
  Socket client = env.Bind().value();
  EventLoop loop;
  Datagram reply;
  Echo(loop, server);
  Ask(loop, client, env.Resolve("localhost", server.address().port).value(), reply);
  EXPECT_OK(loop.Run(env));
  EXPECT_EQ(reply.payload, "hello");
}

}  // namespace
}  // namespace detsim
