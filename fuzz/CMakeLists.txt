add_subdirectory(search)
add_subdirectory(runner)
add_subdirectory(cli)
add_subdirectory(gtest)
# A parent project's libraries may not suit a shared object.
if(TARGET detsim_posix AND PROJECT_IS_TOP_LEVEL)
  add_subdirectory(exec)
endif()
add_subdirectory(tests)
