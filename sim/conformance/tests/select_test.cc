#include "detsim/select.h"

#include <array>

#include "conformance.h"

namespace detsim {
namespace {

DETSIM_CONFORMS(Select, WakesForEachKindOfSource) {
  Channel<int> channel(env);
  Socket socket = env.Bind().value();
  Listener listener = env.Listen().value();
  Stream client = env.Connect("localhost", listener.address().port).value();
  Stream server = listener.Accept().value();
  Stream second;
  const auto woken_by = [&](const std::function<void()>& act) {
    Task actor = env.Spawn("actor", [&] {
      EXPECT_OK(env.Sleep(kMoment));
      act();
    });
    const std::size_t ready = Select(env, {channel, socket, server, listener}).value();
    EXPECT_OK(actor.Join());
    return ready;
  };

  EXPECT_EQ(woken_by([&] { EXPECT_OK(channel.Send(7)); }), 0);
  EXPECT_EQ(channel.TryReceive(), 7);

  const Address address = env.Resolve("localhost", socket.address().port).value();
  EXPECT_EQ(woken_by([&] { EXPECT_OK(socket.Send(address, "a")); }), 1);
  Datagram datagram;
  EXPECT_OK(socket.Receive(datagram, 0s));

  EXPECT_EQ(woken_by([&] { EXPECT_OK(client.Write("b")); }), 2);
  std::array<char, 4> bytes = {};
  EXPECT_EQ(server.ReadSome(bytes, 0s).value(), 1);

  EXPECT_EQ(woken_by([&] { second = env.Connect("localhost", listener.address().port).value(); }),
            3);
  EXPECT_OK(listener.Accept(0s));

  EXPECT_CODE(Select(env, {channel, socket, server, listener}, 0s), kDeadlineExceeded);
  EXPECT_EQ(woken_by([&] { client.Close(); }), 2);
}

DETSIM_CONFORMS(Select, WakesWhenASourceIsClosed) {
  Channel<int> channel(env);
  Socket socket = env.Bind().value();
  Listener listener = env.Listen().value();
  Stream stream = env.Connect("localhost", listener.address().port).value();
  const Stream peer = listener.Accept().value();
  const auto after_close = [&](auto& source) {
    return Interrupted(
        env, [&] { return CodeOf(Select(env, {source})); }, [&](Task&) { source.Close(); });
  };
  EXPECT_EQ(after_close(channel), Code::kOk);
  EXPECT_EQ(after_close(socket), Code::kOk);
  EXPECT_EQ(after_close(stream), Code::kOk);
  EXPECT_EQ(after_close(listener), Code::kOk);
  Stream never_opened;
  EXPECT_OK(Select(env, {never_opened}, 0s));
}

DETSIM_CONFORMS(Select, EndsAtItsDeadlineOrWhenInterrupted) {
  Channel<int> channel(env);
  const Instant began = env.Now();
  EXPECT_CODE(Select(env, {channel}, kMoment), kDeadlineExceeded);
  EXPECT_GE(env.Now() - began, kMoment);
  EXPECT_CODE(env.WithTimeout(kMoment, [&] { return Select(env, {channel}); }), kDeadlineExceeded);
  EXPECT_EQ(Interrupted(env, [&] { return CodeOf(Select(env, {channel})); }), Code::kCancelled);
}

DETSIM_CONFORMS(Select, WaitsForRoomToWrite) {
  Listener listener = env.Listen().value();
  Stream writer = env.Connect("localhost", listener.address().port).value();
  Stream reader = listener.Accept().value();
  std::size_t written = 0;
  const std::string block(1 << 16, 'x');
  while (Select(env, {Source::Writable(writer)}, kMoment).ok())
    written += writer.WriteSome(block, 0s).value();
  std::string read;
  EXPECT_OK(reader.ReadExactly(read, written));
  EXPECT_OK(Select(env, {Source::Writable(writer)}));
}

DETSIM_CONFORMS(Select, StarvesNoSource) {
  Channel<int> first(env);
  Channel<int> second(env);
  ASSERT_TRUE(first.TrySend(1) && second.TrySend(2));
  std::array<int, 2> taken = {};
  for (int i = 0; i < 200; ++i) ++taken.at(Select(env, {first, second}).value());
  EXPECT_THAT(taken, ::testing::Each(::testing::Gt(20)));
}

}  // namespace
}  // namespace detsim
