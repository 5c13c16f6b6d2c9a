cmake_minimum_required(VERSION 3.25)
file(STRINGS include/ebb/version.h version REGEX "^#define")
list(TRANSFORM version REPLACE ".* " "")
list(JOIN version . version)
project(ebb VERSION ${version} LANGUAGES CXX
        DESCRIPTION "A small, fast static-graph autodiff library")

option(EBB_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(EBB_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(EBB_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(EBB_UNITY_BUILD "Compile in batches: quicker from scratch, slower after an edit" ON)
option(EBB_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)
option(EBB_WITH_LIBFUZZER "Drive the fuzz targets with Clang's libFuzzer" OFF)
set(MPI_CXX_SKIP_MPICXX ON)  # Only the C interface is used.
find_package(MPI 3.0 QUIET COMPONENTS CXX)
option(EBB_WITH_MPI "Build ebb::mpi" ${MPI_FOUND})
if(EBB_WITH_MPI)
  find_package(MPI 3.0 REQUIRED COMPONENTS CXX)
endif()
find_package(CUDAToolkit 13.0 QUIET)
option(EBB_WITH_CUDA "Build the CUDA back end" ${CUDAToolkit_FOUND})
if(EBB_WITH_CUDA)
  find_package(CUDAToolkit 13.0 REQUIRED)
endif()
# Recent releases need their own package file, which Debian's does not have.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE QUIET)
endif()
set(has_protobuf OFF)
if(Protobuf_FOUND AND TARGET protobuf::protoc)
  set(has_protobuf ON)
endif()
option(EBB_WITH_PROTOBUF "Build the libraries that need Protocol Buffers" ${has_protobuf})
if(EBB_WITH_PROTOBUF AND NOT has_protobuf)
  message(FATAL_ERROR "EBB_WITH_PROTOBUF needs Protocol Buffers and its compiler. "
                      "On Debian, install libprotobuf-dev and protobuf-compiler.")
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)

# These reach only Ebb's own targets, not a project that includes it.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                    $<$<BOOL:${EBB_WARNINGS_AS_ERRORS}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)  # It fires falsely on "text" + std::string.
endif()
# Such a project may have settings that Ebb cannot take on.
add_compile_options(-fno-fast-math)
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")  # Its warning about that has had two names.
  add_compile_options(-Wno-overriding-option -Wno-overriding-t-option -Wno-unknown-warning-option)
endif()
if(BUILD_SHARED_LIBS)
  set(CMAKE_CXX_VISIBILITY_PRESET default)
endif()

# Most compile time goes on templates that every file instantiates again, so the files of a folder
# are compiled in batches. File-local names must therefore be distinct within their folder.
function(ebb_batch_sources target)
  get_target_property(sources ${target} SOURCES)
  set(count 0)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    if(NOT folder STREQUAL previous)
      set(count 0)
    endif()
    set(previous "${folder}")
    cmake_path(GET folder FILENAME name)
    math(EXPR batch "${count} / 14")
    math(EXPR count "${count} + 1")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP "${name}${batch}")
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${EBB_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
endfunction()

add_subdirectory(src)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  add_compile_options(-O0)  # Optimising instrumented tests takes longer than running them.
endif()
if(EBB_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(EBB_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
