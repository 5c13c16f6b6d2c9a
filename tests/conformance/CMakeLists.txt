find_package(nlohmann_json REQUIRED)

add_library(ebb_json_values STATIC json_values.cc)
target_include_directories(ebb_json_values PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(ebb_json_values PUBLIC ebb::ebb nlohmann_json::nlohmann_json)
target_compile_options(ebb_json_values PRIVATE ${no_optimisation})

add_executable(replay replay.cc)
target_link_libraries(replay PRIVATE ebb_json_values)
target_compile_options(replay PRIVATE ${light_optimisation})

file(GLOB case_files CONFIGURE_DEPENDS cases/*.jsonl)
foreach(file IN LISTS case_files)
  cmake_path(GET file STEM family)
  add_test(NAME conformance.${family}.reference COMMAND replay --backend reference ${file})
  if(NOT family STREQUAL errors)  # --eager leaves out its cases.
    add_test(NAME conformance.${family}.eager COMMAND replay --eager ${file})
  endif()
  # EBB_MAX_ISA is a cap, so a machine that lacks an instruction set repeats its best one.
  foreach(isa baseline sse4 avx2 avx512)
    add_test(NAME conformance.${family}.${isa} COMMAND replay --backend cpu ${file})
    set_tests_properties(conformance.${family}.${isa} PROPERTIES ENVIRONMENT EBB_MAX_ISA=${isa})
  endforeach()
endforeach()

get_directory_property(all_tests TESTS)
set_tests_properties(${all_tests} PROPERTIES LABELS conformance)
