ebb_add_tests(examples .)
target_compile_definitions(examples_test PRIVATE EBB_EXAMPLES="$<TARGET_FILE_DIR:fashion_mnist>"
                                                 EBB_OPTIMISED=$<CONFIG:Release,RelWithDebInfo>)
add_dependencies(examples_test examples)
