add_subdirectory(simulator)

file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
list(FILTER sources EXCLUDE REGEX disk_cache_test)
add_executable(cuda_test ${sources} ../../plan/random_graph.cc)
ebb_batch_sources(cuda_test)
target_link_libraries(cuda_test PRIVATE ebb_backend_harness ebb_workloads)
target_compile_options(cuda_test PRIVATE ${light_optimisation})
target_compile_definitions(cuda_test PRIVATE EBB_HAS_CUDNN=$<BOOL:${EBB_CUDNN_INCLUDE_DIR}>)
add_custom_target(gpu_checks DEPENDS cuda_test replay bench)

add_executable(cuda_cache_test disk_cache_test.cc)
target_link_libraries(cuda_cache_test PRIVATE ebb_test_support)
ebb_compile_quickly(cuda_cache_test)
gtest_discover_tests(cuda_cache_test DISCOVERY_MODE PRE_TEST PROPERTIES LABELS cuda)

file(GLOB case_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/conformance/cases/*.jsonl)
set(cache EBB_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)

# On a real GPU. Without one, these are skipped.
gtest_discover_tests(cuda_test DISCOVERY_MODE PRE_TEST TEST_PREFIX gpu.
                     PROPERTIES LABELS gpu ENVIRONMENT ${cache})
foreach(file IN LISTS case_files)
  cmake_path(GET file STEM family)
  add_test(NAME gpu.conformance.${family} COMMAND replay --backend cuda ${file})
  set_tests_properties(gpu.conformance.${family} PROPERTIES LABELS gpu ENVIRONMENT ${cache}
                       SKIP_REGULAR_EXPRESSION "Cannot use GPU 0")
endforeach()

# In the simulator. `settings` are more environment variables.
function(add_simulated_test name settings)
  add_test(NAME simulated.${name} COMMAND ${ARGN})
  set_tests_properties(simulated.${name} PROPERTIES LABELS cuda ENVIRONMENT "${cache};${settings}"
      ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${CMAKE_CURRENT_BINARY_DIR}/simulator
      FAIL_REGULAR_EXPRESSION "SKIPPED;Running 0 tests")
endfunction()

option(EBB_SIMULATE_ALL "Simulate every conformance case and workload, not a sample" OFF)
set(nvrtc "EBB_SIMULATOR_NVRTC=80 90")
foreach(suite Kernels RandomGraphsOnGpu)
  add_simulated_test(${suite} EBB_SIMULATOR_SMALL=1 cuda_test --gtest_filter=${suite}.*)
endforeach()
foreach(suite CheckpointsOnGpu ControlOnGpu EagerOnGpu Libraries Placement ProfileOnGpu Runs)
  add_simulated_test(${suite} "" cuda_test --gtest_filter=${suite}.*)
endforeach()
if(EBB_BUILD_EXAMPLES)
  add_simulated_test(fashion_mnist "" examples_test --gtest_filter=*Fashion*OnAGpu)
  add_simulated_test(char_transformer "" examples_test --gtest_filter=CharTransformer.*OnAGpu)
endif()
if(EBB_SIMULATE_ALL)
  set(workloads linreg rollout embedding mlp pinn lstm cnn gpt)
  set(sample "")
else()
  set(workloads linreg embedding mlp cnn)
  set(sample --sample 3)
endif()
foreach(workload IN LISTS workloads)
  add_simulated_test(${workload} "${nvrtc}" cuda_test --gtest_filter=Training.*/${workload})
endforeach()
foreach(file IN LISTS case_files)
  cmake_path(GET file STEM family)
  add_simulated_test(conformance.${family} "${nvrtc}" replay --backend cuda ${sample} ${file})
endforeach()

add_test(NAME cuda.is_not_linked COMMAND ldd $<TARGET_FILE:cuda_test>)
set_tests_properties(cuda.is_not_linked PROPERTIES LABELS cuda PASS_REGULAR_EXPRESSION libc.so
                     FAIL_REGULAR_EXPRESSION "libcu;libnv")
