# Prints the tables of docs/accuracy.md. It takes a while, so it is not a test.
find_package(CLI11 QUIET)
if(CLI11_FOUND)
  add_executable(accuracy bench/accuracy.cc)
  target_include_directories(accuracy PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(accuracy PRIVATE ebb::ebb CLI11::CLI11)
endif()
