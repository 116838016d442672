# Names for the code of this process: its functions and their source lines.
detsim_library(symbols INSTALL
  SOURCES src/line_table.cc src/symbol_table.cc src/symbols.cc
  PUBLIC absl::function_ref
  PRIVATE absl::symbolize detsim::libdw)

detsim_test(symbols_test SOURCES tests/symbols_test.cc LINK detsim::symbols ${CMAKE_DL_LIBS})
if(DETSIM_BUILD_TESTS)
  target_compile_options(symbols_test PRIVATE -g -gdwarf-5)
endif()
