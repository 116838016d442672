# What holds for any Env, run against both back ends.
detsim_test(conformance_test
  SOURCES tests/conformance.cc tests/coroutines_test.cc
          tests/datagrams_test.cc tests/files_test.cc tests/real_test.cc
          tests/select_test.cc tests/streams_test.cc tests/tasks_test.cc
  LINK detsim::real detsim::sim)
if(TARGET conformance_test)
  set_target_properties(conformance_test PROPERTIES UNITY_BUILD ON)
endif()
