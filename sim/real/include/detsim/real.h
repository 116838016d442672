// The Env that ships: threads, the system's clocks, UDP, TCP and files. Link detsim::real.
//
//   int main() {
//     auto env = detsim::MakeRealEnv({.directory = "/var/lib/store"});
//     if (!env.ok()) ...
//     ServeStore(**env);
//   }

#ifndef DETSIM_REAL_H_
#define DETSIM_REAL_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "detsim/env.h"

namespace detsim {

struct RealOptions {
  // Env::Resolve gives the bind address for this name and for "localhost".
  std::string node_name = "localhost";

  // The IPv4 address of every socket and listener. Other machines can reach none of them, and
  // datagrams cannot reach other machines, until it is an interface's address or "0.0.0.0".
  std::string bind_address = "127.0.0.1";

  // Names and their IPv4 addresses, which Env::Resolve tries before the system's resolver.
  std::vector<std::pair<std::string, std::string>> hosts = {};
  bool use_system_resolver = true;

  // The root of Env::disk. It must exist. It is no sandbox: ".." and links can lead out of it.
  std::string directory = ".";

  // The callbacks run on the calling task's thread. Without `on_log`, lines go to standard error.
  Severity least_logged = Severity::kInfo;
  std::function<void(Severity, std::string_view line, Location)> on_log = {};
  std::function<void(std::string_view name, std::int64_t value)> on_gauge = {};
};

// Fails with INVALID_ARGUMENT for a malformed address, or as opening the directory does. Any thread
// may use the Env. Destroying it cancels its detached tasks and waits for them.
absl::StatusOr<std::unique_ptr<Env>> MakeRealEnv(RealOptions options = {});

}  // namespace detsim

#endif  // DETSIM_REAL_H_
