cmake_minimum_required(VERSION 3.25)
project(detsim VERSION 1.0.0 LANGUAGES CXX)

option(DETSIM_BUILD_SCENARIOS "Build the bundled models and the detsim program"
       ${PROJECT_IS_TOP_LEVEL})
option(DETSIM_BUILD_TESTS "Build detsim's own tests" ${PROJECT_IS_TOP_LEVEL})
option(DETSIM_WERROR "Treat warnings as errors" OFF)
option(DETSIM_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(DETSIM_FUZZERS "Build the libFuzzer targets, which need clang" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1 -DNDEBUG" CACHE STRING "" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(.cmake/dependencies.cmake)
include(.cmake/targets.cmake)

add_subdirectory(sim)
add_subdirectory(reports)
add_subdirectory(fuzz)
if(DETSIM_BUILD_SCENARIOS)
  add_subdirectory(models)
  add_subdirectory(scenarios)
endif()
