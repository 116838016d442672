# `cmake --install` and the .deb: the libraries marked INSTALL, their headers, the CMake package,
# the detsim program and the manual.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

get_property(libraries GLOBAL PROPERTY DETSIM_INSTALLED_LIBRARIES)
install(TARGETS ${libraries} EXPORT detsim INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
add_custom_target(detsim_installed)
add_dependencies(detsim_installed ${libraries})
if(TARGET detsim_exec)
  add_dependencies(detsim_installed detsim_exec)
  install(TARGETS detsim_exec DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT program)
endif()
if(TARGET detsim)
  add_dependencies(detsim_installed detsim)
  install(TARGETS detsim COMPONENT program)
endif()

set(roots "")
foreach(library IN LISTS libraries)
  get_target_property(folder ${library} SOURCE_DIR)
  list(APPEND roots ${folder}/include)
endforeach()
install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/install_headers.cmake)
install(CODE "
  cmake_path(APPEND CMAKE_INSTALL_PREFIX \"${CMAKE_INSTALL_INCLUDEDIR}\" OUTPUT_VARIABLE headers)
  detsim_install_headers(\"\${headers}\" \"${roots}\")")

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/detsim)
set(version_file ${PROJECT_BINARY_DIR}/detsim-config-version.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY SameMajorVersion)
install(EXPORT detsim NAMESPACE detsim:: FILE detsim-targets.cmake DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_LIST_DIR}/detsim-config.cmake ${version_file}
              ${CMAKE_CURRENT_LIST_DIR}/FindLibdw.cmake
        DESTINATION ${package_folder})

include(${CMAKE_CURRENT_LIST_DIR}/pkg_config.cmake)

install(DIRECTORY docs/ TYPE DOC REGEX "/docs/tutorial/(build|out|data)[^/]*$" EXCLUDE)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The detsim project")
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "deterministic simulation testing for C++20")
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
      "Runs a whole cluster on one thread, in fake time, under faults that a seed decides.\n"
      "Holds the static libraries, their headers and CMake package, and the detsim program.")
  list(JOIN CPACK_DEBIAN_PACKAGE_DESCRIPTION "" CPACK_DEBIAN_PACKAGE_DESCRIPTION)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  # dpkg-shlibdeps adds what the program loads. These are what a user of the libraries compiles with.
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS
      "libabsl-dev, libboost-context-dev, libdw-dev, libgtest-dev, libprotobuf-dev, librapidcheck-dev")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "cmake, g++, libgmock-dev, protobuf-compiler")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS gdb)
  set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
      OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  include(CPack)
endif()
