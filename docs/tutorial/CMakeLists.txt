cmake_minimum_required(VERSION 3.25)
project(kv LANGUAGES CXX)

set(DETSIM_GIT_URL "" CACHE STRING "Where to fetch detsim from. If empty, it must be installed.")
set(DETSIM_GIT_TAG main CACHE STRING "The branch, tag or commit to fetch")
if(DETSIM_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(detsim GIT_REPOSITORY ${DETSIM_GIT_URL} GIT_TAG ${DETSIM_GIT_TAG})
  FetchContent_MakeAvailable(detsim)
else()
  find_package(detsim 1 REQUIRED COMPONENTS real gtest)
endif()
find_package(Protobuf REQUIRED)
find_package(GTest REQUIRED)

add_library(store client.cc log.cc server.cc kv.proto)
target_link_libraries(store PUBLIC detsim::env)

add_executable(kv main.cc)
target_link_libraries(kv PRIVATE store detsim::real)

add_executable(store_test store_test.cc workload.proto)
target_link_libraries(store_test PRIVATE store detsim::gtest GTest::gtest_main)

protobuf_generate(TARGET store)
protobuf_generate(TARGET store_test)
target_include_directories(store SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})

enable_testing()
include(GoogleTest)
gtest_discover_tests(store_test)
