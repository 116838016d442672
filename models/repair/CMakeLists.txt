set(gossip_sources src/gossip/historic.cc src/gossip/lines.cc src/gossip/parse.cc)

detsim_library(repair
  SOURCES src/listener.cc src/migration.cc src/process.cc src/reaper.cc src/replicas.cc
          src/runner.cc src/schema.cc src/segment.cc src/store.cc src/sweeper.cc src/worker.cc
          ${gossip_sources}
  PUBLIC detsim::cassandra detsim::env detsim::jmx
  PRIVATE Boost::headers)

detsim_program(gossip-parse SOURCES tools/gossip_parse.cc LINK detsim::repair)

detsim_test(repair_test
  SOURCES tests/gossip_property_test.cc tests/gossip_test.cc tests/segment_test.cc
  LINK detsim::repair rapidcheck)
if(TARGET repair_test)
  add_dependencies(repair_test gossip-parse)
  target_compile_definitions(repair_test PRIVATE
    GOSSIP_PARSE="$<TARGET_FILE:gossip-parse>"
    GOSSIP_VECTORS="${CMAKE_CURRENT_SOURCE_DIR}/tests/gossip-vectors.json")
endif()

if(DETSIM_FUZZERS)
  # It compiles the parsers itself, so that libFuzzer sees their branches.
  detsim_program(gossip-fuzzer
    SOURCES tests/gossip_fuzzer.cc ${gossip_sources}
    LINK detsim::env Boost::headers)
  target_include_directories(gossip-fuzzer PRIVATE include)
  set(fuzzing -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  target_compile_options(gossip-fuzzer PRIVATE ${fuzzing})
  target_link_options(gossip-fuzzer PRIVATE ${fuzzing})
endif()
