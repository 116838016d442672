// The store as real processes on loopback. It needs no clean shutdown: kill it.

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <string>
#include <system_error>
#include <vector>

#include "absl/strings/numbers.h"
#include "client.h"
#include "detsim/real.h"
#include "detsim/status_macros.h"
#include "server.h"

namespace {

constexpr char kUsage[] = "usage: kv primary DIR | backup DIR | append KEY TEXT | get KEY";

absl::StatusOr<kv::Cluster> LocalCluster() {
  int port = 7401;
  const char* chosen = std::getenv("KV_PORT");
  if (chosen != nullptr && (!absl::SimpleAtoi(chosen, &port) || port < 1 || port > 65534)) {
    return absl::InvalidArgumentError("KV_PORT must be a number from 1 to 65534");
  }
  return kv::Cluster{.primary = {"localhost", static_cast<std::uint16_t>(port)},
                     .backup = {"localhost", static_cast<std::uint16_t>(port + 1)}};
}

absl::Status Serve(const std::string& role, const std::string& folder, const kv::Cluster& cluster) {
  std::error_code ignored;  // MakeRealEnv says what is wrong with the folder.
  std::filesystem::create_directories(folder, ignored);
  DETSIM_ASSIGN_OR_RETURN(const auto env, detsim::MakeRealEnv({.directory = folder}));
  return role == "primary" ? kv::RunPrimary(*env, cluster) : kv::RunBackup(*env, cluster);
}

absl::Status Run(const std::vector<std::string>& words) {
  DETSIM_ASSIGN_OR_RETURN(const kv::Cluster cluster, LocalCluster());
  if (words.size() == 2 && (words[0] == "primary" || words[0] == "backup")) {
    return Serve(words[0], words[1], cluster);
  }
  DETSIM_ASSIGN_OR_RETURN(const auto env, detsim::MakeRealEnv());
  const kv::Client client(*env, cluster);
  return env->WithTimeout(std::chrono::seconds(30), [&]() -> absl::Status {
    if (words.size() == 3 && words[0] == "append") return client.Append(words[1], words[2]);
    if (words.size() != 2 || words[0] != "get") return absl::InvalidArgumentError(kUsage);
    DETSIM_ASSIGN_OR_RETURN(const std::string value, client.Get(words[1]));
    std::cout << value << "\n";
    return absl::OkStatus();
  });
}

}  // namespace

int main(int argc, char** argv) {
  const absl::Status status = Run({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << "kv: " << status.message() << "\n";
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
