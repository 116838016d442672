# Finds the libraries that detsim is built on. All of them are Debian packages. A parent project
# that has its own copy of one shares it with us.

macro(detsim_need target)
  if(NOT TARGET ${target})
    find_package(${ARGN})
  endif()
endmacro()

detsim_need(Threads::Threads Threads REQUIRED)
detsim_need(absl::status absl REQUIRED)
# Only protobuf's own package knows what its later versions link. Debian comes without it.
detsim_need(protobuf::libprotobuf Protobuf CONFIG QUIET)
detsim_need(protobuf::libprotobuf Protobuf MODULE REQUIRED)

if(DETSIM_BUILD_SIMULATOR)
  # Static if there is one: a call through the procedure linkage table slows every task switch.
  set(Boost_USE_STATIC_LIBS ON)
  detsim_need(Boost::context Boost 1.74 CONFIG QUIET COMPONENTS context)
  set(Boost_USE_STATIC_LIBS OFF)
  detsim_need(Boost::context Boost 1.74 CONFIG REQUIRED COMPONENTS context)
  list(PREPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR})
  detsim_need(detsim::libdw Libdw MODULE REQUIRED)
  detsim_need(rapidcheck rapidcheck REQUIRED)
  detsim_need(CLI11::CLI11 CLI11 REQUIRED)
  detsim_need(GTest::gtest GTest REQUIRED)
endif()

if(DETSIM_BUILD_TESTS)
  enable_testing()
  include(GoogleTest)
endif()
