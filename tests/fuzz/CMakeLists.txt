find_package(ZLIB REQUIRED)

add_library(ebb_fuzz_targets STATIC arguments.cc files.cc names.cc ops.cc runs.cc target.cc)
if(EBB_WITH_PROTOBUF)
  target_sources(ebb_fuzz_targets PRIVATE graph_def.cc)
  target_link_libraries(ebb_fuzz_targets PRIVATE ebb::graph_def ebb_graph_def_headers)
endif()
ebb_batch_sources(ebb_fuzz_targets)
target_include_directories(ebb_fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR}/tests
                                            PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(ebb_fuzz_targets PRIVATE EBB_TESTS="${PROJECT_SOURCE_DIR}/tests"
                                                    EBB_FUZZ_GRAPH_DEF=$<BOOL:${EBB_WITH_PROTOBUF}>)
target_compile_options(ebb_fuzz_targets PRIVATE ${no_optimisation})
target_link_libraries(ebb_fuzz_targets PUBLIC ebb::ebb PRIVATE ZLIB::ZLIB)

ebb_add_tests(fuzz . ebb_fuzz_targets)

# Without libFuzzer there is nothing to link it with, but it still has to compile.
add_library(ebb_fuzzer_entry OBJECT fuzzer.cc)
target_link_libraries(ebb_fuzzer_entry PUBLIC ebb_fuzz_targets)
if(EBB_WITH_LIBFUZZER)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE ebb_fuzzer_entry)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
