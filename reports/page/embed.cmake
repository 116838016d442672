# Joins the files of this folder into one page, as a string literal for src/page_frame.cc.

function(detsim_embed_page target)
  set(folder ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  # The modules become one, without their imports. So each comes after those that it imports, and
  # no two may declare the same name.
  set(modules data.js dom.js address.js theme.js words.js clues.js trace.js causality.js rows.js
              key_events.js lanes.js drawing.js diagram.js legend.js details.js chances.js
              explanation.js finding.js filters.js run_page.js results_page.js main.js)
  set(script "")
  foreach(module IN LISTS modules)
    file(READ ${folder}/${module} text)
    string(REGEX REPLACE "\nimport [^;]*;" "" text "${text}")
    string(APPEND script "${text}")
  endforeach()
  file(READ ${folder}/page.css style)
  file(READ ${folder}/page.html page)
  string(REPLACE "@style@" "${style}" page "${page}")
  string(REPLACE "@script@" "${script}" page "${page}")

  set(generated ${CMAKE_CURRENT_BINARY_DIR}/page)
  file(CONFIGURE OUTPUT ${generated}/page.inc CONTENT "R\"page(@page@)page\"" @ONLY)
  target_include_directories(${target} PRIVATE ${generated})
  list(TRANSFORM modules PREPEND ${folder}/)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
               ${modules} ${folder}/page.css ${folder}/page.html)
  # So that an edit of the page compiles nothing else.
  set_source_files_properties(src/page_frame.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

detsim_embed_page(detsim_reports)
