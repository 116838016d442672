// A module for redis-server, whose only job is to start a client thread in the server's process.

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <string_view>
#include <thread>

#include "require.h"

namespace {

void Ask(int connection, const std::string& command, std::string_view expected) {
  const std::string line = command + "\r\n";
  for (std::string_view left = line; !left.empty();) {
    const ssize_t sent = write(connection, left.data(), left.size());
    REQUIRE(sent > 0);
    left.remove_prefix(sent);
  }
  for (const char wanted : expected) {
    char got = 0;
    REQUIRE(read(connection, &got, 1) == 1 && got == wanted);
  }
}

void RunClient() {
  const sockaddr_in address = {AF_INET, htons(6379), {htonl(INADDR_LOOPBACK)}};
  int connection = -1;
  do {
    close(connection);
    usleep(100'000);
    connection = socket(AF_INET, SOCK_STREAM, 0);
  } while (connect(connection, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0);
  Ask(connection, "SET n 41", "+OK\r\n");
  Ask(connection, "INCR n", ":42\r\n");
  Ask(connection, "SET brief 1 PX 500", "+OK\r\n");
  sleep(1);
  Ask(connection, "EXISTS brief", ":0\r\n");
  Ask(connection, "SAVE", "+OK\r\n");
  REQUIRE(access("dump.rdb", F_OK) == 0);
  Ask(connection, "SHUTDOWN NOSAVE", "");
}

}  // namespace

// A context starts with the function that looks up all the others.
extern "C" int RedisModule_OnLoad(void* context) {
  void (*describe)(void*, const char*, int, int) = nullptr;
  (*static_cast<int (**)(const char*, void*)>(context))("RedisModule_SetModuleAttribs",
                                                        static_cast<void*>(&describe));
  describe(context, "client", /*version=*/1, /*api_version=*/1);
  std::thread(RunClient).detach();
  return 0;
}
