find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# What every test program links. Tests may include the library's internal headers.
add_library(ebb_test_support INTERFACE)
target_include_directories(ebb_test_support INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}
                                                      ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(ebb_test_support INTERFACE ebb::ebb GTest::gmock GTest::gtest_main)

# Optimising the tests' own code further takes longer than it saves.
set(light_optimisation $<$<CONFIG:Release>:-O1>)

# One program, NAME_test, from the *_test.cc files of a folder, with a ctest entry for each TEST.
function(ebb_add_tests name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cc)
  if(sources)
    add_executable(${name}_test ${sources})
    ebb_batch_sources(${name}_test)
    target_link_libraries(${name}_test PRIVATE ebb_test_support ${ARGN})
    target_compile_options(${name}_test PRIVATE ${light_optimisation})
    gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${name})
  endif()
endfunction()

# Evaluating small programs, and running one kernel by itself.
add_library(ebb_backend_harness STATIC EXCLUDE_FROM_ALL backends/values.cc
                                                        backends/cpu/run_kernel.cc)
target_link_libraries(ebb_backend_harness PUBLIC ebb_test_support)

ebb_add_tests(tensor tensor)
ebb_add_tests(ir ir ebb_backend_harness rapidcheck)
ebb_add_tests(graph graph)
ebb_add_tests(autodiff autodiff)
ebb_add_tests(plan plan ebb_backend_harness rapidcheck)
target_sources(plan_test PRIVATE plan/random_graph.cc)
ebb_add_tests(reference backends/reference ebb_backend_harness)
ebb_add_tests(simd backends/cpu/simd)
ebb_add_tests(cpu backends/cpu ebb_backend_harness)
ebb_add_tests(session session)
ebb_add_tests(eager eager)
ebb_add_tests(control control)
ebb_add_tests(allocation allocation)
ebb_add_tests(train train)
target_compile_definitions(train_test PRIVATE
                           EBB_RECORDED="${CMAKE_CURRENT_SOURCE_DIR}/train/recorded.txt")
find_package(nlohmann_json REQUIRED)
ebb_add_tests(profile profile nlohmann_json::nlohmann_json)
if(EBB_WITH_PROTOBUF)
  add_subdirectory(summary)
endif()
ebb_add_tests(acceptance acceptance)

add_subdirectory(conformance)
if(EBB_WITH_PROTOBUF)
  add_subdirectory(graph_def)
  add_subdirectory(c_api)
endif()
add_subdirectory(io)
add_subdirectory(ops)
add_subdirectory(bench)
if(EBB_WITH_CUDA)
  add_subdirectory(backends/cuda)
endif()
add_subdirectory(docs)
add_subdirectory(package)
if(EBB_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
