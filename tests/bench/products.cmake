# Products and convolutions, as shares of this core's FMA limit.
find_package(benchmark QUIET)
find_package(hwy 1.0 REQUIRED)
if(benchmark_FOUND)
  add_executable(bench_products bench/products.cc bench/fma_limit.cc)
  target_include_directories(bench_products PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}
                                                    ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(bench_products PRIVATE ebb::ebb benchmark::benchmark hwy::hwy)
  set_source_files_properties(bench/fma_limit.cc PROPERTIES COMPILE_OPTIONS -O3)
endif()
