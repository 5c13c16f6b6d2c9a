# A user's project in C alone, which builds the example against an installed Ebb.
cmake_minimum_required(VERSION 3.25)
project(consumer C)

find_package(ebb 0.1 REQUIRED)
add_executable(consumer ../../../examples/c/train_spirals.c)
target_link_libraries(consumer PRIVATE ebb::c m)
