add_library(ebb_graph_def_cases STATIC cases.cc)
target_include_directories(ebb_graph_def_cases PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(ebb_graph_def_cases PUBLIC ebb::graph_def PRIVATE ebb_graph_def_headers)
target_compile_options(ebb_graph_def_cases PRIVATE ${light_optimisation})

ebb_add_tests(graph_def . ebb_graph_def_cases)
target_compile_definitions(graph_def_test PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")

add_executable(graph_def_replay replay.cc)
target_link_libraries(graph_def_replay PRIVATE ebb_graph_def_cases ebb_json_values)
target_compile_options(graph_def_replay PRIVATE ${light_optimisation})

file(GLOB families CONFIGURE_DEPENDS ../conformance/cases/*.jsonl)
list(FILTER families EXCLUDE REGEX "errors.jsonl$")
foreach(file IN LISTS families)
  cmake_path(GET file STEM family)
  add_test(NAME graph_def.conformance.${family} COMMAND graph_def_replay ${file})
  set_tests_properties(graph_def.conformance.${family} PROPERTIES LABELS graph_def)
endforeach()
