find_package(benchmark QUIET)
find_package(CLI11 REQUIRED)
find_package(hwy 1.0 REQUIRED)

# The eight training workloads: a test of their losses, and the program that times them.
add_library(ebb_workloads STATIC workloads.cc)
target_link_libraries(ebb_workloads PUBLIC ebb::ebb)
ebb_add_tests(workloads . ebb_workloads)
add_executable(bench bench.cc)
target_link_libraries(bench PRIVATE ebb_allocation_counter ebb_workloads CLI11::CLI11)

set(internal_headers ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)

# Prints the tables of docs/accuracy.md. It takes a while, so it is not a test.
add_executable(accuracy accuracy.cc)
target_include_directories(accuracy PRIVATE ${internal_headers})
target_link_libraries(accuracy PRIVATE ebb::ebb CLI11::CLI11)

# Products and convolutions, as shares of this core's FMA limit.
if(benchmark_FOUND)
  add_executable(bench_products products.cc fma_limit.cc)
  target_include_directories(bench_products PRIVATE ${internal_headers})
  target_link_libraries(bench_products PRIVATE ebb::ebb benchmark::benchmark hwy::hwy)
  set_source_files_properties(fma_limit.cc PROPERTIES COMPILE_OPTIONS -O3)

  add_executable(bench_maps maps.cc)
  target_link_libraries(bench_maps PRIVATE ebb::ebb benchmark::benchmark)
endif()

foreach(name chain eager loop memory)
  add_executable(bench_${name} ${name}.cc)
  target_link_libraries(bench_${name} PRIVATE ebb::ebb)
endforeach()
target_include_directories(bench_memory PRIVATE ${PROJECT_SOURCE_DIR}/tests)

# compare_footprint.py compiles this for itself. Here it is only kept in working order.
add_library(ebb_footprint_program OBJECT footprint/with_ebb.cc)
target_link_libraries(ebb_footprint_program PRIVATE ebb::ebb)

if(EBB_WITH_MPI)
  add_executable(bench_ranks ranks.cc)
  target_link_libraries(bench_ranks PRIVATE ebb_workloads ebb::mpi)
endif()

foreach(workload linreg rollout embedding mlp pinn lstm cnn gpt rollout_loop)
  add_test(NAME allocations.${workload} COMMAND bench ${workload} --seconds 0.01)
  set_tests_properties(allocations.${workload} PROPERTIES LABELS allocations
                       PASS_REGULAR_EXPRESSION "\"allocations_per_step\": 0,")
endforeach()
