# A user's project. It takes Ebb from EBB_SOURCE if that is set, and otherwise finds it installed.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

if(EBB_SOURCE)
  include(FetchContent)
  FetchContent_Declare(ebb SOURCE_DIR ${EBB_SOURCE})
  FetchContent_MakeAvailable(ebb)
elseif(WITH_SUMMARY)
  find_package(ebb 0.1 REQUIRED COMPONENTS summary)
else()
  find_package(ebb 0.1 REQUIRED)
endif()

add_executable(consumer main.cc)
target_link_libraries(consumer PRIVATE ebb::ebb)

if(WITH_SUMMARY)
  add_executable(logger logger.cc)
  target_link_libraries(logger PRIVATE ebb::summary)
endif()
get_target_property(core_links ebb::ebb INTERFACE_LINK_LIBRARIES)
if(core_links MATCHES "protobuf")
  message(FATAL_ERROR "The core library links Protocol Buffers: ${core_links}")
endif()

# Only position-independent code links into a module.
add_library(plugin MODULE main.cc)
target_link_libraries(plugin PRIVATE ebb::ebb)

get_target_property(own_options consumer COMPILE_OPTIONS)
get_target_property(passed_options ebb::ebb INTERFACE_COMPILE_OPTIONS)
if(own_options OR passed_options)
  message(FATAL_ERROR "Ebb's compile options reach its user: ${own_options} ${passed_options}")
endif()
if(TARGET ops_test OR TARGET fashion_mnist)
  message(FATAL_ERROR "Ebb added its tests or examples to its user's project")
endif()
