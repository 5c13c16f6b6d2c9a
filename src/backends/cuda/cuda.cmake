# Adds the CUDA back end to the target ebb. It needs the toolkit's headers, and links nothing of it.
set(cuda_dir ${CMAKE_CURRENT_LIST_DIR})
if(NOT EBB_WITH_CUDA)
  target_sources(ebb PRIVATE ${cuda_dir}/absent.cc)
  return()
endif()

# The files that generated source includes become strings in the library.
file(GLOB device_headers CONFIGURE_DEPENDS ${cuda_dir}/device/*)
list(APPEND device_headers ${PROJECT_SOURCE_DIR}/src/ir/gamma.h ${PROJECT_SOURCE_DIR}/src/ir/random.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${device_headers})
set(entries "")
foreach(header IN LISTS device_headers)
  string(REGEX MATCH "(ir/)?[^/]+$" name ${header})
  file(READ ${header} text)
  string(APPEND entries "    {\"${name}\", R\"ebb(${text})ebb\"},\n")
endforeach()
configure_file(${cuda_dir}/runtime/device_headers.cc.in device_headers.cc @ONLY)

file(GLOB cuda_sources CONFIGURE_DEPENDS ${cuda_dir}/*.cc ${cuda_dir}/*/*.cc)
list(REMOVE_ITEM cuda_sources ${cuda_dir}/absent.cc)
target_sources(ebb PRIVATE ${cuda_sources} ${CMAKE_CURRENT_BINARY_DIR}/device_headers.cc)
target_link_libraries(ebb PRIVATE ${CMAKE_DL_LIBS})

set(cuda_includes ${CUDAToolkit_INCLUDE_DIRS})
set(cuda_definitions EBB_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
find_path(EBB_CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(EBB_CUDNN_INCLUDE_DIR)
  list(APPEND cuda_includes ${EBB_CUDNN_INCLUDE_DIR})
  list(APPEND cuda_definitions EBB_WITH_CUDNN)
endif()
list(TRANSFORM cuda_includes PREPEND -isystem)
set_source_files_properties(${cuda_sources} PROPERTIES COMPILE_OPTIONS "${cuda_includes}"
                                                       COMPILE_DEFINITIONS "${cuda_definitions}")
