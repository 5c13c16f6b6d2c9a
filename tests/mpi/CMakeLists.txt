# Tests run as root in containers, and on fewer cores than ranks. Open MPI's TCP transport, which one
# machine does not need, takes two locks in both orders, and TSan objects.
set(launcher ${CMAKE_COMMAND} -E env OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    OMPI_MCA_btl=^tcp ${MPIEXEC_EXECUTABLE})

# Every rank runs these, so they are one entry for each size of job.
add_executable(mpi_ranks_test collectives_test.cc leaks.cc tasks_test.cc training_test.cc)
ebb_batch_sources(mpi_ranks_test)
target_link_libraries(mpi_ranks_test PRIVATE ebb_test_support ebb::mpi MPI::MPI_CXX)
ebb_compile_quickly(mpi_ranks_test)
add_test(NAME mpi.alone COMMAND mpi_ranks_test --gtest_brief=1)
foreach(ranks 2 4)
  add_test(NAME mpi.${ranks}_ranks
           COMMAND ${launcher} -n ${ranks} $<TARGET_FILE:mpi_ranks_test> --gtest_brief=1)
endforeach()
set_tests_properties(mpi.alone mpi.2_ranks mpi.4_ranks PROPERTIES LABELS mpi TIMEOUT 300)

# These launch jobs of their own, which lack leaks.cc.
list(INSERT launcher -1 LSAN_OPTIONS=detect_leaks=0)
add_executable(mpi_job job.cc)
target_link_libraries(mpi_job PRIVATE ebb::mpi MPI::MPI_CXX)
target_compile_options(mpi_job PRIVATE ${no_optimisation})
add_executable(mpi_launch_test launch_test.cc)
target_link_libraries(mpi_launch_test PRIVATE ebb_test_support)
ebb_compile_quickly(mpi_launch_test)
list(JOIN launcher "' '" quoted_launcher)
set(EBB_MPI_LAUNCHER "'${quoted_launcher}'" PARENT_SCOPE)
target_compile_definitions(mpi_launch_test PRIVATE EBB_MPI_LAUNCHER="'${quoted_launcher}'"
                                                   EBB_MPI_JOB="$<TARGET_FILE:mpi_job>")
add_dependencies(mpi_launch_test mpi_job)
gtest_discover_tests(mpi_launch_test DISCOVERY_MODE PRE_TEST PROPERTIES LABELS mpi TIMEOUT 120)
