// A Boost.Asio client and echo server on two nodes, through partitions and restarts.

#include <utility>
// Boost 1.74 needs that one first.
#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <memory>
#include <string>

#include "detsim/posix.h"
#include "detsim/scenario.h"

namespace detsim::asio_scenario {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using Error = boost::system::error_code;

constexpr std::uint16_t kPort = 7000;
constexpr int kRequests = 6;
constexpr Duration kReplyTimeout = std::chrono::seconds(2);
constexpr Duration kRetryPause = std::chrono::milliseconds(500);

struct Session {
  explicit Session(tcp::socket connected) : socket(std::move(connected)) {}
  tcp::socket socket;
  std::string received;
};

void Echo(const std::shared_ptr<Session>& session) {
  const auto on_line = [session](Error error, std::size_t size) {
    if (error) return;
    asio::async_write(session->socket, asio::buffer(session->received, size),
                      [session](Error failed, std::size_t written) {
                        session->received.erase(0, written);
                        if (!failed) Echo(session);
                      });
  };
  asio::async_read_until(session->socket, asio::dynamic_buffer(session->received), '\n', on_line);
}

void AcceptNext(tcp::acceptor& acceptor) {
  acceptor.async_accept([&acceptor](Error error, tcp::socket socket) {
    if (!error) Echo(std::make_shared<Session>(std::move(socket)));
    AcceptNext(acceptor);
  });
}

void Serve() {
  asio::io_context context;
  tcp::acceptor acceptor(context, {tcp::v4(), kPort});
  AcceptNext(acceptor);
  context.run();
}

class Client {
 public:
  Client(Sim& sim, bool closes_after_timeout)
      : sim_(sim), closes_after_timeout_(closes_after_timeout) {}

  void Run() {
    for (int number = 1; number <= kRequests; ++number) {
      if (number == kRequests / 2) posix::Outside([&] { sim_.node("server").Restart(); });
      const std::string request = Concat("request ", number);
      while (!Exchange(request)) asio::steady_timer(context_, kRetryPause).wait();
    }
  }

 private:
  // Runs the operation that `start` begins, and cancels it at the timeout.
  template <class Start>
  bool Complete(Start start) {
    Error result;
    asio::steady_timer timer(context_, kReplyTimeout);
    timer.async_wait([&](Error cancelled) {
      if (!cancelled && socket_.is_open()) socket_.cancel();
    });
    start([&](Error error, auto... /*outcome*/) {
      result = error;
      timer.cancel();
    });
    context_.restart();
    context_.run();
    const bool timed_out = result == asio::error::operation_aborted;
    sim_.Sometimes("a call timed out", timed_out);
    if (result && (closes_after_timeout_ || !timed_out)) socket_.close();
    return !result;
  }

  bool Connect() {
    received_.clear();
    const auto found = tcp::resolver(context_).resolve("server", Concat(kPort));
    if (Complete([&](auto done) { socket_.async_connect(*found.begin(), done); })) return true;
    socket_.close();
    return false;
  }

  bool Exchange(const std::string& request) {
    const std::string line = request + "\n";
    if ((!socket_.is_open() && !Connect()) ||
        !Complete([&](auto done) { asio::async_write(socket_, asio::buffer(line), done); }) ||
        !Complete([&](auto done) {
          asio::async_read_until(socket_, asio::dynamic_buffer(received_), '\n', done);
        })) {
      return false;
    }
    const std::string reply = received_.substr(0, received_.find('\n'));
    received_.erase(0, reply.size() + 1);
    if (reply != request) {
      sim_.Fail("reply-matches-request", Concat("'", request, "' was answered by '", reply, "'"));
    }
    return true;
  }

  Sim& sim_;
  const bool closes_after_timeout_;
  asio::io_context context_;
  tcp::socket socket_{context_};
  std::string received_;
};

void Build(Sim& sim, const RunInput& input) {
  const bool closes = input.variant != "reuse-after-timeout";
  sim.AddNode("server", posix::Process(Serve));
  sim.AddClient("client", posix::Process([&sim, closes] { Client(sim, closes).Run(); }));
  sim.Allow((Partitions() | Delays() | Crashes("server") | PowerLosses("server"))
                .UpTo(10 * kReplyTimeout));
  sim.HealAfter(std::chrono::minutes(1));
}

const RegisterScenario kScenario({
    .name = "asio",
    .summary = "A Boost.Asio client and echo server, through partitions and restarts",
    .variants = {{"fixed", "reference", {}, "the client reconnects after a timeout"},
                 {"reuse-after-timeout",
                  "constructed",
                  {"reply-matches-request"},
                  "the client asks again on the same connection"}},
    .build = Build,
});

}  // namespace
}  // namespace detsim::asio_scenario
