# What `detsim exec` preloads into a program.
add_library(detsim_exec MODULE src/preload.cc)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/src/preload.map)
set_target_properties(detsim_exec PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                                             LINK_DEPENDS ${exports})
target_link_libraries(detsim_exec PRIVATE detsim::posix detsim::cli)
target_link_options(detsim_exec PRIVATE LINKER:--version-script=${exports},--as-needed,-z,defs,-z,now)
detsim_set_build_options(detsim_exec)
add_dependencies(detsim_main detsim_exec)
