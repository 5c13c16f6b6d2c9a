file(GLOB families CONFIGURE_DEPENDS *_test.cc)
add_executable(ops_test rows.cc row_runner.cc row_tensors.cc ${families})
ebb_batch_sources(ops_test)
target_link_libraries(ops_test PRIVATE ebb_test_support)

# Tables of rows run once, and optimising them takes far longer than it could save.
ebb_compile_quickly(ops_test)

gtest_discover_tests(ops_test DISCOVERY_MODE PRE_TEST TEST_FILTER "Gradients.*"
                     PROPERTIES LABELS gradients)
gtest_discover_tests(ops_test DISCOVERY_MODE PRE_TEST TEST_FILTER "-Gradients.*"
                     PROPERTIES LABELS ops)
