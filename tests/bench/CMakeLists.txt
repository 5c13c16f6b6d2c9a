find_package(CLI11 REQUIRED)

add_library(ebb_workloads STATIC workloads.cc)
target_link_libraries(ebb_workloads PUBLIC ebb::ebb)
ebb_add_tests(workloads . ebb_workloads)

add_executable(bench bench.cc)
target_link_libraries(bench PRIVATE ebb_workloads CLI11::CLI11)
