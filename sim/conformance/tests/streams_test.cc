#include "conformance.h"

namespace detsim {
namespace {

struct Connection {
  explicit Connection(Env& env)
      : listener(*env.Listen()),
        client(*env.Connect("node", listener.address().port)),
        server(*listener.Accept()) {}

  Listener listener;
  Stream client;
  Stream server;
};

// All that is left to read, and how the stream ended.
std::pair<std::string, Code> Drain(Stream& stream) {
  std::string bytes;
  const Code code = CodeOf(stream.ReadExactly(bytes, SIZE_MAX));
  return {bytes, code};
}

DETSIM_CONFORMS(Streams, KnowBothAddressesAndRefuseATakenOrIdlePort) {
  const Connection connection(env);
  EXPECT_EQ(connection.client.peer(), connection.server.address());
  EXPECT_EQ(connection.client.address(), connection.server.peer());
  EXPECT_CODE(env.Listen(connection.listener.address().port), kAlreadyExists);
  EXPECT_CODE(env.Connect(connection.client.address()), kUnavailable);
  EXPECT_CODE(env.Connect("nobody", 1), kNotFound);
}

DETSIM_CONFORMS(Streams, HalfClose) {
  Connection connection(env);
  EXPECT_OK(connection.client.Write("question"));
  EXPECT_OK(connection.client.CloseWrite());
  EXPECT_CODE(connection.client.Write("more"), kUnavailable);
  EXPECT_THAT(Drain(connection.server), ::testing::Pair("question", Code::kOutOfRange));
  char byte = 0;
  EXPECT_EQ(*connection.server.ReadSome({&byte, 1}), 0);
  EXPECT_OK(connection.server.Write("answer"));
  connection.server.Close();
  EXPECT_THAT(Drain(connection.client), ::testing::Pair("answer", Code::kOutOfRange));
}

DETSIM_CONFORMS(Streams, PushBackAndThenDeliverEverythingInOrder) {
  Connection connection(env);
  const std::string block = Noise(100'003);
  std::string written;
  absl::StatusOr<std::size_t> count;
  while ((count = connection.client.WriteSome(block, 0s)).ok()) written.append(block, 0, *count);
  EXPECT_CODE(count, kDeadlineExceeded);
  const Task writer = env.Spawn("writer", [&] {
    EXPECT_OK(connection.client.Write(block));
    connection.client.Close();
  });
  EXPECT_TRUE(Drain(connection.server) == std::pair(written + block, Code::kOutOfRange));
}

DETSIM_CONFORMS(Streams, AreResetByClosingWithUnreadBytes) {
  Connection connection(env);
  std::string first;
  EXPECT_OK(connection.client.Write("ab"));
  EXPECT_OK(connection.server.ReadExactly(first, 1));
  connection.server.Close();
  EXPECT_EQ(Drain(connection.client).second, Code::kUnavailable);
  EXPECT_EQ(Drain(connection.client).second, Code::kUnavailable);
  EXPECT_CODE(connection.client.Write("c"), kUnavailable);
}

DETSIM_CONFORMS(Streams, FailAWriterWhosePeerHasClosed) {
  Connection connection(env);
  connection.server.Close();
  absl::Status status;
  while ((status = connection.client.Write("x")).ok()) EXPECT_OK(env.Sleep(1ms));
  EXPECT_CODE(status, kUnavailable);
}

DETSIM_CONFORMS(Streams, KeepWhatAnInterruptedReadHadRead) {
  Connection connection(env);
  std::string bytes;
  EXPECT_OK(connection.client.Write("ab"));
  while (bytes.size() < 2) {
    ASSERT_EQ(CodeOf(connection.server.ReadExactly(bytes, 4, kMoment)), Code::kDeadlineExceeded);
  }
  EXPECT_OK(connection.client.Write("cde"));
  EXPECT_OK(connection.server.ReadExactly(bytes, 4));
  EXPECT_EQ(bytes, "abcd");
}

DETSIM_CONFORMS(Streams, EndBlockedCallsOnACancellationOrClosing) {
  Connection connection(env);
  const auto read = [&] { return Drain(connection.client).second; };
  const auto accept = [&] { return CodeOf(connection.listener.Accept()); };
  const auto flood = [&] { return CodeOf(connection.client.Write(std::string(64 << 20, 'x'))); };
  EXPECT_CODE(connection.listener.Accept(0s), kDeadlineExceeded);
  EXPECT_EQ(Interrupted(env, read), Code::kCancelled);
  EXPECT_EQ(Interrupted(env, accept), Code::kCancelled);
  EXPECT_EQ(Interrupted(env, flood), Code::kCancelled);
  EXPECT_EQ(Interrupted(env, read, [&](Task&) { connection.client.Close(); }),
            Code::kFailedPrecondition);
  EXPECT_EQ(Interrupted(env, accept, [&](Task&) { connection.listener.Close(); }),
            Code::kFailedPrecondition);
  EXPECT_CODE(Stream().Write("x"), kFailedPrecondition);
}

DETSIM_CONFORMS(Listener, ResetsWhatItHasNotAccepted) {
  Listener listener = *env.Listen();
  Stream stream = *env.Connect(listener.address());
  listener.Close();
  EXPECT_EQ(Drain(stream).second, Code::kUnavailable);
}

DETSIM_CONFORMS(Listener, ServesConnectionsSideBySide) {
  Listener listener = *env.Listen();
  const auto echo = [](Stream& stream) { stream.Write(Drain(stream).first).IgnoreError(); };
  const Task server = env.Spawn("server", [&] { EXPECT_CODE(listener.Serve(echo), kCancelled); });
  const Stream silent = *env.Connect(listener.address());
  Stream stream = *env.Connect(listener.address());
  EXPECT_OK(stream.Write("echo"));
  EXPECT_OK(stream.CloseWrite());
  EXPECT_EQ(Drain(stream).first, "echo");
}

}  // namespace
}  // namespace detsim
