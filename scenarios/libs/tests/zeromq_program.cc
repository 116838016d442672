// Two ZeroMQ contexts exchange requests and replies over TCP.

#include <zmq.h>

#include <thread>

#include "require.h"

namespace {

constexpr int kRequests = 5;
constexpr char kEndpoint[] = "tcp://127.0.0.1:5555";

void Talk(bool serves) {
  void* const context = zmq_ctx_new();
  void* const socket = zmq_socket(context, serves ? ZMQ_REP : ZMQ_REQ);
  REQUIRE((serves ? zmq_bind : zmq_connect)(socket, kEndpoint) == 0);
  for (int number = 1; number <= kRequests; ++number) {
    int received = 0;
    if (!serves) REQUIRE(zmq_send(socket, &number, sizeof number, 0) == sizeof number);
    REQUIRE(zmq_recv(socket, &received, sizeof received, 0) == sizeof received);
    REQUIRE(received == number);
    if (serves) REQUIRE(zmq_send(socket, &number, sizeof number, 0) == sizeof number);
  }
  REQUIRE(zmq_close(socket) == 0 && zmq_ctx_term(context) == 0);
}

}  // namespace

int main() {
  const std::jthread server(Talk, true);
  Talk(false);
}
