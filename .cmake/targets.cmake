# The three kinds of target in this project. A library exposes only its own include/ folder, so a
# file can include exactly the headers of the libraries that its target links.

# The libraries and the programs in bin/: everything but the tests.
add_custom_target(detsim_products)

function(detsim_set_build_options target)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF UNITY_BUILD ${DETSIM_UNITY_BUILD}
                                             UNITY_BUILD_BATCH_SIZE 0)
  target_compile_features(${target} PUBLIC cxx_std_20)
  # Failures name their place relative to the project, so that it is the same in every checkout.
  # The second form is what a compiler cache passes to the compiler.
  file(RELATIVE_PATH from_build ${CMAKE_BINARY_DIR} ${PROJECT_SOURCE_DIR}/x)
  string(REGEX REPLACE "x$" "" from_build "${from_build}")
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wshadow -Wnon-virtual-dtor -Wno-missing-field-initializers
    # g++ 12 reports overlaps that cannot happen inside std::string's operator+.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
    $<$<BOOL:${DETSIM_WERROR}>:-Werror>
    -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=
    $<$<BOOL:${from_build}>:-fmacro-prefix-map=${from_build}=>)
  if(DETSIM_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_compile_options(${target} PRIVATE ${sanitizers})
    target_link_options(${target} PUBLIC ${sanitizers})
  endif()
endfunction()

# Compiles `protos`, given relative to the current folder's include/, into `target`. They may
# import the protos of the detsim libraries among `libraries`.
function(detsim_add_protos target protos libraries)
  set(root ${CMAKE_CURRENT_SOURCE_DIR}/include)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
  set(roots ${root})
  foreach(library IN LISTS libraries)
    if(TARGET ${library})
      get_target_property(imported ${library} DETSIM_PROTO_ROOTS)
      if(imported)
        list(APPEND roots ${imported})
      endif()
    endif()
  endforeach()
  list(REMOVE_DUPLICATES roots)
  set_target_properties(${target} PROPERTIES DETSIM_PROTO_ROOTS "${roots}")
  list(TRANSFORM roots PREPEND -I)
  file(MAKE_DIRECTORY ${generated})
  foreach(proto IN LISTS protos)
    string(REGEX REPLACE "\\.proto$" ".pb" stem ${generated}/${proto})
    add_custom_command(
      OUTPUT ${stem}.cc ${stem}.h
      COMMAND protobuf::protoc ${roots} --cpp_out=${generated} ${root}/${proto}
      DEPENDS ${root}/${proto}
      VERBATIM)
    target_sources(${target} PRIVATE ${stem}.cc)
    set_source_files_properties(${stem}.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                                                      COMPILE_OPTIONS -w)
  endforeach()
  if(protos)
    target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
    target_link_libraries(${target} PUBLIC protobuf::libprotobuf)
  endif()
endfunction()

# detsim_library(NAME [INSTALL] SOURCES ... [PROTOS ...] [PUBLIC libs...] [PRIVATE libs...])
# Defines detsim::NAME. INSTALL makes it part of the package, as all that it links must be.
function(detsim_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg INSTALL "" "SOURCES;PROTOS;PUBLIC;PRIVATE")
  set(target detsim_${name})
  add_library(${target} STATIC ${arg_SOURCES})
  add_library(detsim::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/src)
  target_link_libraries(${target} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  detsim_add_protos(${target} "${arg_PROTOS}" "${arg_PUBLIC}")
  detsim_set_build_options(${target})
  detsim_use_precompiled_headers(${target} library)
  add_dependencies(detsim_products ${target})
  if(arg_INSTALL)
    # They may end up in a shared object, as in the one that `detsim exec` preloads.
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_compile_options(${target} PRIVATE -fno-semantic-interposition)
    set_property(GLOBAL APPEND PROPERTY DETSIM_INSTALLED_LIBRARIES ${target})
  endif()
  # A parent project builds only what it links.
  if(NOT PROJECT_IS_TOP_LEVEL AND NOT DETSIM_INSTALL)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

# detsim_program(NAME SOURCES ... LINK libraries...)
function(detsim_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LINK})
  detsim_set_build_options(${name})
  cmake_language(EVAL CODE "cmake_language(DEFER CALL detsim_add_if_product ${name})")
endfunction()

function(detsim_add_if_product program)
  get_target_property(folder ${program} RUNTIME_OUTPUT_DIRECTORY)
  if(folder STREQUAL CMAKE_RUNTIME_OUTPUT_DIRECTORY)
    add_dependencies(detsim_products ${program})
  endif()
endfunction()

# detsim_test(NAME [FILTER pattern] SOURCES ... LINK libraries...)
# A GoogleTest program, which also sees the current folder's src/. CTest runs what FILTER selects.
function(detsim_test name)
  if(NOT DETSIM_BUILD_TESTS)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" FILTER "")
  detsim_program(${name} ${arg_UNPARSED_ARGUMENTS})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/src)
  target_link_libraries(${name} PRIVATE GTest::gmock GTest::gtest_main)
  # Optimizing test bodies takes far longer than running them.
  target_compile_options(${name} PRIVATE -O0)
  detsim_use_precompiled_headers(${name} test)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 TEST_FILTER ${arg_FILTER}
                       PROPERTIES TIMEOUT 600 LABELS ${name})
endfunction()

# detsim_link_for_speed(PROGRAM)
# Runs allocate and call protobuf all the time. Where they are installed, tcmalloc and a static
# protobuf each make the bundled scenarios several percent faster.
function(detsim_link_for_speed program)
  if(DETSIM_SANITIZE OR CMAKE_CXX_FLAGS MATCHES "-fsanitize" OR NOT PROJECT_IS_TOP_LEVEL)
    return()
  endif()
  find_library(TCMALLOC_LIBRARY NAMES tcmalloc_minimal libtcmalloc_minimal.so.4)
  if(TCMALLOC_LIBRARY)
    target_link_libraries(${program} PRIVATE ${TCMALLOC_LIBRARY})
  endif()
  # The archive comes first and whole, which leaves the shared library unneeded.
  string(REGEX REPLACE "\\.so$" ".a" archive "${Protobuf_LIBRARY_RELEASE}")
  find_package(ZLIB QUIET)
  if(archive MATCHES "\\.a$" AND EXISTS "${archive}" AND ZLIB_FOUND)
    target_link_options(${program} PRIVATE
      "LINKER:--as-needed,--whole-archive,${archive},--no-whole-archive")
    target_link_libraries(${program} PRIVATE ZLIB::ZLIB)
  endif()
endfunction()
