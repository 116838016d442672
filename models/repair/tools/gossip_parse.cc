// gossip-parse FILE: prints the endpoints in a node's gossip state as a JSON array.

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "detsim/repair/gossip.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::repair {
namespace {

constexpr int kBadInput = 2;
constexpr std::size_t kMaxMebibytes = 256;
constexpr std::string_view kUsage =
    "Usage: gossip-parse FILE\n"
    "Prints the endpoints in the output of `nodetool gossipinfo` as a JSON array.\n"
    "With - as FILE, reads standard input.\n";

absl::StatusOr<std::string> ReadAll(std::FILE* file) {
  std::string bytes;
  std::array<char, 1 << 16> chunk{};
  while (const std::size_t size = std::fread(chunk.data(), 1, chunk.size(), file)) {
    bytes.append(chunk.data(), size);
    if (bytes.size() > kMaxMebibytes << 20) {
      return absl::OutOfRangeError(Concat("larger than the limit of ", kMaxMebibytes, " MiB"));
    }
  }
  if (std::ferror(file) != 0) return absl::UnavailableError(std::strerror(errno));
  return bytes;
}

absl::StatusOr<std::vector<Endpoint>> ParseFile(const std::string& path) {
  const auto close = [](std::FILE* opened) { std::fclose(opened); };
  const std::unique_ptr<std::FILE, decltype(close)> file(
      path == "-" ? stdin : std::fopen(path.c_str(), "rb"));
  if (!file) return absl::NotFoundError(std::strerror(errno));
  DETSIM_ASSIGN_OR_RETURN(const std::string bytes, ReadAll(file.get()));
  return ParseGossip(bytes);
}

std::string Json(const std::optional<std::string>& text) {
  if (!text) return "null";
  google::protobuf::Value value;
  value.set_string_value(*text);
  std::string json;
  // It fails only on text that is not UTF-8, which ParseGossip has refused.
  if (!google::protobuf::util::MessageToJsonString(value, &json).ok()) std::abort();
  return json;
}

std::string Json(std::optional<double> number) {
  if (!number) return "null";
  std::array<char, 32> digits{};  // The shortest form of any double fits.
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), *number).ptr};
}

void Print(const std::vector<Endpoint>& endpoints, std::ostream& out) {
  const char* separator = "[\n";
  for (const Endpoint& endpoint : endpoints) {
    out << separator << R"(  {"address": )" << Json(endpoint.address) << R"(, "dc": )"
        << Json(endpoint.dc) << R"(, "rack": )" << Json(endpoint.rack) << R"(, "status": )"
        << Json(endpoint.status) << R"(, "host_id": )" << Json(endpoint.host_id)
        << R"(, "release_version": )" << Json(endpoint.release_version) << R"(, "load": )"
        << Json(endpoint.load) << "}";
    separator = ",\n";
  }
  out << "\n]\n";
}

int Main(const std::vector<std::string>& arguments) {
  if (arguments.size() != 1) {
    std::cerr << kUsage;
    return kBadInput;
  }
  const std::string& path = arguments.front();
  if (path == "--help" || path == "-h") {
    std::cout << kUsage;
    return 0;
  }
  const absl::StatusOr<std::vector<Endpoint>> endpoints = ParseFile(path);
  if (!endpoints.ok()) {
    std::cerr << "gossip-parse: " << path << ": " << endpoints.status().message() << "\n";
    return kBadInput;
  }
  Print(*endpoints, std::cout);
  if (std::cout.flush()) return 0;
  std::cerr << "gossip-parse: cannot write the output: " << std::strerror(errno) << "\n";
  return 1;
}

}  // namespace
}  // namespace detsim::repair

int main(int argc, char** argv) { return detsim::repair::Main({argv + 1, argv + argc}); }
