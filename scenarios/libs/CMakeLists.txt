# Libraries that know nothing of detsim, on the POSIX layer. Each is left out if it is not installed.
if(NOT TARGET detsim_posix)
  return()
endif()

find_library(LEVELDB_LIBRARY leveldb)
find_package(SQLite3 QUIET)
find_path(ASIO_INCLUDE_DIR boost/asio/io_context.hpp)

set(names "")
set(libraries "")
if(LEVELDB_LIBRARY)
  list(APPEND names leveldb)
  list(APPEND libraries ${LEVELDB_LIBRARY})
endif()
if(SQLite3_FOUND)
  list(APPEND names sqlite)
  list(APPEND libraries SQLite::SQLite3)
endif()
if(ASIO_INCLUDE_DIR)
  list(APPEND names asio)
endif()
if(NOT names)
  return()
endif()

list(TRANSFORM names REPLACE ".+" "src/\\0.cc" OUTPUT_VARIABLE sources)
detsim_program(detsim-libs SOURCES ${sources} LINK detsim::main detsim::posix ${libraries})
# The time goes to the libraries and the kernel, and Asio takes long to optimize.
target_compile_options(detsim-libs PRIVATE -O0)

if(DETSIM_BUILD_TESTS)
  foreach(name IN LISTS names)
    add_test(NAME Libraries.${name}.OnlyUnsafeSettingsFail
             COMMAND detsim-libs check ${name} --seeds 1..500 --jobs 1)
  endforeach()
endif()
