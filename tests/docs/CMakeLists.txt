add_executable(ops_page ops_page.cc)
target_include_directories(ops_page PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(ops_page PRIVATE ebb::ebb)

add_custom_target(update_ops_page COMMAND ops_page write ${PROJECT_SOURCE_DIR}/docs/ops.md)
add_test(NAME docs.ops_page_is_current COMMAND ops_page check ${PROJECT_SOURCE_DIR}/docs/ops.md)
set_tests_properties(docs.ops_page_is_current PROPERTIES LABELS docs)

# The manual's code is compiled and linked, and its whole programs are run.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
if(NOT EBB_WITH_PROTOBUF)
  list(FILTER pages EXCLUDE REGEX "/(seeing|graph_def).md$")
endif()
if(NOT EBB_WITH_MPI)
  list(FILTER pages EXCLUDE REGEX "/distributed.md$")
endif()
add_custom_command(OUTPUT manual_code.cc DEPENDS gather_code.cmake ${pages} VERBATIM
                   COMMAND ${CMAKE_COMMAND} "-DPAGES=${pages}" -DOUTPUT=manual_code.cc
                           -P ${CMAKE_CURRENT_SOURCE_DIR}/gather_code.cmake)
add_executable(manual_code manual_code.cc)
target_link_libraries(manual_code PRIVATE ebb::ebb $<TARGET_NAME_IF_EXISTS:ebb::summary>
                                          $<TARGET_NAME_IF_EXISTS:ebb::graph_def>
                                          $<TARGET_NAME_IF_EXISTS:ebb::mpi>)
target_compile_options(manual_code PRIVATE -O0 -Wno-unused -Wno-shadow)
add_test(NAME docs.programs_run COMMAND manual_code)
set_tests_properties(docs.programs_run PROPERTIES LABELS docs)

foreach(check links reference)
  add_test(NAME docs.${check} COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
                                      -P ${CMAKE_CURRENT_SOURCE_DIR}/check_${check}.cmake)
  set_tests_properties(docs.${check} PROPERTIES LABELS docs)
endforeach()
