ebb_add_tests(examples . nlohmann_json::nlohmann_json)
target_compile_definitions(examples_test PRIVATE EBB_EXAMPLES="$<TARGET_FILE_DIR:fashion_mnist>"
                                                 EBB_OPTIMISED=$<CONFIG:Release,RelWithDebInfo>)
add_dependencies(examples_test examples)
if(EBB_WITH_MPI)
  target_compile_definitions(examples_test PRIVATE EBB_MPI_LAUNCHER="${EBB_MPI_LAUNCHER}")
endif()
