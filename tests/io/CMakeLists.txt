find_package(ZLIB REQUIRED)
ebb_add_tests(io . ZLIB::ZLIB)
target_compile_definitions(io_test PRIVATE EBB_IO_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/data")

add_executable(copy_file copy_file.cc)
target_link_libraries(copy_file PRIVATE ebb::ebb)

# It is skipped unless this Python has numpy, safetensors and torch.
find_package(Python3 QUIET COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME io.exchange_with_python COMMAND Python3::Interpreter
           ${CMAKE_CURRENT_SOURCE_DIR}/exchange.py $<TARGET_FILE:copy_file>)
  set_tests_properties(io.exchange_with_python PROPERTIES LABELS io
                       SKIP_REGULAR_EXPRESSION ModuleNotFoundError)
endif()
