detsim_library(reports INSTALL
  SOURCES src/excerpt.cc src/explanation_text.cc src/format.cc src/html.cc src/json.cc
          src/json_writer.cc src/junit.cc src/page_explanation.cc src/page_frame.cc
          src/perfetto.cc src/progress.cc src/summary.cc src/text.cc src/trace_text.cc
  PUBLIC detsim::env detsim::results
  PRIVATE absl::str_format)

detsim_test(reports_test SOURCES tests/reports_test.cc tests/trace_export_test.cc
            LINK detsim::reports)
include(page/embed.cmake)
