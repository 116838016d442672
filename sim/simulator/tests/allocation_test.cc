#include <cstdlib>
#include <new>

#include "detsim/channel.h"
#include "support.h"

namespace {
std::size_t allocation_count = 0;
}  // namespace

// AddressSanitizer has its own operator new, and a hook instead.
extern "C" [[gnu::weak]] int __sanitizer_install_malloc_and_free_hooks(
    void (*on_malloc)(const volatile void*, std::size_t), void (*on_free)(const volatile void*));

#ifndef DETSIM_SANITIZE
void* operator new(std::size_t size) {
  ++allocation_count;
  if (void* const memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
#endif

namespace detsim {
namespace {

TEST(FastPath, AWarmStepAllocatesNothing) {
  if (&__sanitizer_install_malloc_and_free_hooks != nullptr) {
    __sanitizer_install_malloc_and_free_hooks(
        [](const volatile void*, std::size_t) { ++allocation_count; }, [](const volatile void*) {});
  }
  Sim sim(1);
  sim.AddNode("server", [](Env& env) {
    Socket socket = *env.Bind(kPort);
    socket.Serve([&](Datagram& request) { socket.Reply(request, request.payload).IgnoreError(); })
        .IgnoreError();
  });
  sim.AddNode("client", [](Env& env) {
    const Address server = *env.Resolve("server", kPort);
    const std::string payload(64, 'x');
    Channel<int> channel(env);
    for (Datagram reply;;) {
      const Task task = env.Spawn("helper", [&] { channel.Send(1).IgnoreError(); });
      channel.Receive().IgnoreError();
      Socket socket = *env.Bind();
      socket.Send(server, payload).IgnoreError();
      socket.Receive(reply, 1s).IgnoreError();
      socket.Receive(reply, 1ms).IgnoreError();
      env.Log(Severity::kInfo, payload, payload);
    }
  });
  sim.RunFor(1s);
  const std::size_t warm = allocation_count;
  ASSERT_GT(warm, 0);
  sim.RunFor(1min);
  EXPECT_EQ(allocation_count, warm);
  EXPECT_GT(sim.verdict().steps, 10'000);
}

}  // namespace
}  // namespace detsim
