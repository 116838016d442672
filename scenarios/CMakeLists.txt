add_subdirectory(common)
add_subdirectory(backfill)
add_subdirectory(holds)
add_subdirectory(online_index)
add_subdirectory(protocols)
add_subdirectory(repair)

# An object library, since a linker would drop registrations that nothing refers to.
add_library(detsim_bundled_scenarios OBJECT src/register.cc)
target_link_libraries(detsim_bundled_scenarios PUBLIC
  detsim::backfill_scenario
  detsim::holds_scenario
  detsim::online_index_scenario
  detsim::repair_scenario
)
detsim_set_build_options(detsim_bundled_scenarios)

detsim_program(detsim LINK detsim::main detsim_bundled_scenarios)
add_subdirectory(bench)
detsim_link_for_speed(detsim)
add_subdirectory(real)

if(DETSIM_BUILD_TESTS)
  set(cases LostStart EndWithoutStart CrossAccountRecovery VanishedDirectory UntimelyBackups
            ExemptionsAreCounted OldShardsDoNotHideAFailure CorpusFailsOnItsVariants)
  # Thousands of runs each, which is too many for an instrumented build.
  if(NOT DETSIM_SANITIZE)
    list(APPEND cases EveryVariantBehavesAsListed CorpusPassesOnFixed JobsDoNotChangeTheTraceHash)
  endif()
  foreach(case IN LISTS cases)
    add_test(NAME Scenarios.${case}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tests/end_to_end.sh $<TARGET_FILE:detsim> ${case})
  endforeach()
endif()
add_subdirectory(libs)
