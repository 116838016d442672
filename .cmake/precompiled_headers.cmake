# With DETSIM_PRECOMPILE_HEADERS, all libraries share one precompiled header and all tests another.
# A target with flags that rule this out sets DISABLE_PRECOMPILE_HEADERS.

if(DETSIM_PRECOMPILE_HEADERS)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  set(headers <absl/container/flat_hash_map.h> <absl/status/statusor.h> <chrono>
              <google/protobuf/generated_message_reflection.h> <google/protobuf/message.h>)
  set(source ${PROJECT_BINARY_DIR}/precompiled_headers.cc)
  file(CONFIGURE OUTPUT ${source} CONTENT "int main() {}\n")
  add_library(detsim_library_headers OBJECT ${source})
  add_executable(detsim_test_headers EXCLUDE_FROM_ALL ${source})
  target_precompile_headers(detsim_library_headers PRIVATE ${headers})
  target_precompile_headers(detsim_test_headers PRIVATE ${headers} <gmock/gmock.h>)
  target_link_libraries(detsim_test_headers PRIVATE GTest::gmock)
  target_compile_options(detsim_test_headers PRIVATE -O0)
  foreach(owner detsim_library_headers detsim_test_headers)
    target_link_libraries(${owner} PRIVATE absl::statusor protobuf::libprotobuf)
    detsim_set_build_options(${owner})
  endforeach()
endif()

# `kind` is library or test.
function(detsim_use_precompiled_headers target kind)
  if(DETSIM_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM detsim_${kind}_headers)
    target_link_libraries(${target} PRIVATE absl::statusor protobuf::libprotobuf)
  endif()
endfunction()
