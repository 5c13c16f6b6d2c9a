find_package(CLI11 REQUIRED)

foreach(example hello_world linear_regression fashion_mnist)
  add_executable(${example} ${example}.cc)
  target_link_libraries(${example} PRIVATE ebb::ebb)
endforeach()
target_link_libraries(fashion_mnist PRIVATE CLI11::CLI11)
