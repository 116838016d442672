detsim_library(env INSTALL
  SOURCES src/disk.cc src/env.cc src/io.cc src/label.cc src/message_text.cc src/mutex.cc
          src/rpc_client.cc src/rpc_server.cc src/rpc_wire.cc src/select.cc src/socket.cc src/stream.cc
          src/task.cc src/time.cc
  PUBLIC absl::any_invocable absl::function_ref absl::status absl::statusor absl::strings
         protobuf::libprotobuf
  PRIVATE absl::node_hash_map)
# Makes a large frame touch each page in turn, so that it cannot step over a stack's guard.
target_compile_options(detsim_env PUBLIC -fstack-clash-protection)
