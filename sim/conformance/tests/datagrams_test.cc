// Datagrams, and RPC over both transports.

#include <google/protobuf/wrappers.pb.h>

#include "conformance.h"
#include "detsim/channel.h"
#include "detsim/rpc.h"

namespace detsim {
namespace {

using google::protobuf::BytesValue;

DETSIM_CONFORMS(Socket, RefusesATakenPortAnUnknownHostAndAHugeDatagram) {
  Socket socket = *env.Bind();
  EXPECT_EQ(*env.Resolve("node", socket.address().port), socket.address());
  EXPECT_CODE(env.Bind(socket.address().port), kAlreadyExists);
  EXPECT_CODE(env.Resolve("nobody", 1), kNotFound);
  EXPECT_CODE(socket.Send(socket.address(), std::string(kMaxDatagramBytes + 1, 'x')),
              kInvalidArgument);
}

DETSIM_CONFORMS(Socket, EndsAReceiveOnATimeoutACancellationOrClosing) {
  Socket socket = *env.Bind();
  Datagram datagram;
  const auto receive = [&] { return CodeOf(socket.Receive(datagram)); };
  EXPECT_CODE(socket.Receive(datagram, kMoment), kDeadlineExceeded);
  EXPECT_EQ(Interrupted(env, receive), Code::kCancelled);
  EXPECT_EQ(Interrupted(env, receive, [&](Task&) { socket.Close(); }), Code::kFailedPrecondition);
  EXPECT_OK(env.Bind(socket.address().port));
}

DETSIM_CONFORMS(Socket, CarriesAnySizeWholeAndKnowsTheSender) {
  Socket sender = *env.Bind();
  Socket receiver = *env.Bind();
  // The last is how the real back end marks a piece of a large datagram.
  for (const std::string& payload : {Noise(0), Noise(65'507), Noise(65'508), Noise(120'000),
                                     Noise(kMaxDatagramBytes), Concat("\xff", "detsim\x01")}) {
    EXPECT_OK(sender.Send(receiver.address(), payload));
    Datagram datagram;
    EXPECT_OK(receiver.Receive(datagram, 1min));
    EXPECT_TRUE(datagram.payload == payload) << payload.size();
    EXPECT_EQ(datagram.from, sender.address());
  }
}

constexpr Method<BytesValue, BytesValue> kDouble{"Text.Double"};
constexpr Method<BytesValue, BytesValue> kHang{"Text.Hang"};
constexpr OneWay<BytesValue> kTell{"Text.Tell"};

BytesValue TextOf(std::string text) {
  BytesValue value;
  value.set_value(std::move(text));
  return value;
}

struct TextServer {
  TextServer(Env& env, Transport transport, std::uint16_t port = 0)
      : heard(env), server(env, port, transport) {
    server.Handle(kDouble, [](const BytesValue& request, BytesValue& reply) {
      reply.set_value(request.value() + request.value());
      return request.value().empty() ? absl::InvalidArgumentError("empty") : absl::OkStatus();
    });
    server.Handle(kHang, [&](const BytesValue&, BytesValue&) {
      heard.TrySend("hanging");
      heard.TrySend(absl::StatusCodeToString(env.Sleep(kForever).code()));
      return absl::OkStatus();
    });
    server.Handle(kTell, [&](const BytesValue& body) { heard.TrySend(body.value()); });
    running = env.Spawn("server", [this] { EXPECT_CODE(server.Run(), kCancelled); });
  }

  Channel<std::string> heard;
  RpcServer server;
  Task running;
};

constexpr Transport kTransports[] = {Transport::kDatagrams, Transport::kStreams};

DETSIM_CONFORMS(Rpc, CarriesRepliesErrorsAndOneWayMessages) {
  constexpr Method<BytesValue, BytesValue> kMissing{"Text.Missing"};
  for (const Transport transport : kTransports) {
    TextServer text(env, transport);
    const RpcClient client(env, "node", text.server.address().port, transport);
    EXPECT_EQ(client.Call(kDouble, TextOf("ab"))->value(), "abab");
    EXPECT_EQ(client.Call(kDouble, TextOf("")).status(), absl::InvalidArgumentError("empty"));
    EXPECT_CODE(client.Call(kMissing, TextOf("a")), kUnimplemented);
    EXPECT_OK(client.Send(kTell, TextOf("news")));
    EXPECT_EQ(*text.heard.Receive(), "news");
    EXPECT_CODE(RpcClient(env, "nobody", 1, transport).Call(kDouble, TextOf("a")), kNotFound);
    EXPECT_CODE(RpcServer(env, text.server.address().port, transport).Run(), kAlreadyExists);
  }
}

DETSIM_CONFORMS(Rpc, LeavesNothingOfOneCallToTheNext) {
  constexpr Method<BytesValue, BytesValue> kAppend{"Text.Append"};
  RpcServer server(env, 0);
  server.Handle(kAppend, [](const BytesValue& request, BytesValue& reply) {
    reply.mutable_value()->append(request.value());
    return absl::OkStatus();
  });
  const Task running = env.Spawn("server", [&] { EXPECT_CODE(server.Run(), kCancelled); });
  const RpcClient client(env, server.address());
  BytesValue reply;
  for (const char* text : {"first", "", "third"}) {
    EXPECT_OK(client.CallInto(reply, kAppend, TextOf(text)));
    EXPECT_EQ(reply.value(), text);
  }
}

DETSIM_CONFORMS(Rpc, CarriesLargeMessagesAndRefusesHugeOnes) {
  const std::string large = Noise(300'000);
  for (const Transport transport : kTransports) {
    const TextServer text(env, transport);
    const RpcClient client(env, text.server.address(), transport);
    const auto call = [&](const std::string& bytes) {
      return client.Call(kDouble, TextOf(bytes), {.timeout = 1min});
    };
    EXPECT_TRUE(call(large)->value() == large + large);
    EXPECT_CODE(call(std::string(kMaxDatagramBytes, 'x')), kInvalidArgument);
    EXPECT_CODE(call(std::string(kMaxDatagramBytes / 2, 'x')), kInvalidArgument);
  }
}

DETSIM_CONFORMS(Rpc, AHangingHandlerHoldsUpNoOtherAndEndsWithItsServer) {
  for (const Transport transport : kTransports) {
    TextServer text(env, transport);
    const RpcClient client(env, text.server.address(), transport);
    const auto hang = [&] { return CodeOf(client.Call(kHang, {}, {.timeout = 1h})); };
    const auto call_then_cancel = [&](Task& caller) {
      EXPECT_EQ(*text.heard.Receive(), "hanging");
      EXPECT_EQ(client.Call(kDouble, TextOf("a"))->value(), "aa");
      caller.Cancel();
    };
    EXPECT_EQ(Interrupted(env, hang, call_then_cancel), Code::kCancelled);
    text.running.Stop();
    EXPECT_EQ(text.heard.TryReceive(), "CANCELLED");
    EXPECT_FALSE(client.Call(kDouble, TextOf("a"), {.timeout = kMoment}).ok());
  }
}

DETSIM_CONFORMS(Rpc, OverStreamsReconnectsToARestartedServer) {
  std::optional<TextServer> text(std::in_place, env, Transport::kStreams);
  const Address address = text->server.address();
  const RpcClient client(env, address, Transport::kStreams);
  EXPECT_OK(client.Call(kDouble, TextOf("a")));
  text.emplace(env, Transport::kStreams, address.port);
  EXPECT_OK(env.Sleep(10 * kMoment));
  EXPECT_OK(client.Call(kDouble, TextOf("a")));
}

}  // namespace
}  // namespace detsim
