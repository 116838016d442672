# Defines detsim::libdw: elfutils' libdw and libelf, which come without a CMake package.

find_path(Libdw_INCLUDE_DIR elfutils/libdwfl.h)
find_library(Libdw_LIBRARY dw)
find_library(Libdw_ELF_LIBRARY elf)
mark_as_advanced(Libdw_INCLUDE_DIR Libdw_LIBRARY Libdw_ELF_LIBRARY)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Libdw
  REQUIRED_VARS Libdw_LIBRARY Libdw_ELF_LIBRARY Libdw_INCLUDE_DIR
  REASON_FAILURE_MESSAGE "It is part of elfutils, and Debian's package is libdw-dev.")

if(Libdw_FOUND AND NOT TARGET detsim::libdw)
  add_library(detsim::libdw INTERFACE IMPORTED)
  target_include_directories(detsim::libdw INTERFACE ${Libdw_INCLUDE_DIR})
  target_link_libraries(detsim::libdw INTERFACE ${Libdw_LIBRARY} ${Libdw_ELF_LIBRARY})
endif()
