# Finds the libraries that detsim is built on. All of them are Debian packages.

# Static, because a call through the procedure linkage table slows every task switch.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.74 REQUIRED COMPONENTS context)
find_package(absl REQUIRED)
find_package(Protobuf REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(CLI11 REQUIRED)
find_package(GTest REQUIRED)

if(DETSIM_BUILD_TESTS)
  enable_testing()
  include(GoogleTest)
endif()
