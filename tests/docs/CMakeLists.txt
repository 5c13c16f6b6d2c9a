add_executable(ops_page ops_page.cc)
target_include_directories(ops_page PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(ops_page PRIVATE ebb::ebb)

add_custom_target(update_ops_page COMMAND ops_page write ${PROJECT_SOURCE_DIR}/docs/ops.md)
add_test(NAME docs.ops_page_is_current COMMAND ops_page check ${PROJECT_SOURCE_DIR}/docs/ops.md)
set_tests_properties(docs.ops_page_is_current PROPERTIES LABELS docs)
