// raft_kill_program DIRECTORY [truncate]: starts libraft's storage in the directory, without
// detsim, and prints what it finds. With `truncate`, it then appends two entries and takes the last
// back.

#include <uv.h>
extern "C" {
#include <raft.h>
#include <raft/uv.h>
}

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "require.h"

namespace {

raft_uv_transport transport;
raft_io io;
raft_fsm fsm;
struct raft server;
raft_io_append append;
std::uint64_t payload = 0;
const raft_entry kEntry = {1, RAFT_COMMAND, {&payload, sizeof payload}};
const raft_entry kEntries[] = {kEntry, kEntry};

void Truncate(raft_io_append* /*request*/, int error) {
  REQUIRE(error == 0 && io.truncate(&io, 3) == 0);
  // This one waits for the truncation.
  REQUIRE(io.append(&io, &append, kEntries, 1, [](raft_io_append*, int) { std::_Exit(0); }) == 0);
}

}  // namespace

int main(int argc, char** argv) {
#ifdef RAFT_VERSION_NUMBER
  transport.version = 1;
#endif
  fsm.version = 1;
  REQUIRE(raft_uv_tcp_init(&transport, uv_default_loop()) == 0);
  REQUIRE(raft_uv_init(&io, uv_default_loop(), argv[1], &transport) == 0);
  raft_configuration all;
  raft_configuration_init(&all);
  raft_configuration_add(&all, 1, "127.0.0.1:0", RAFT_VOTER);
  raft_configuration_add(&all, 2, "127.0.0.2:0", RAFT_VOTER);
  int error = raft_init(&server, &io, &fsm, 1, "127.0.0.1:0");
  if (error == 0) raft_bootstrap(&server, &all);
  if (error == 0) error = raft_start(&server);
  if (error != 0) return std::printf("%s\n", raft_errmsg(&server)), 0;
  std::printf("started with %u servers\n", server.configuration.n);
  if (argc < 3) return 0;
  REQUIRE(io.append(&io, &append, kEntries, 2, Truncate) == 0);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
