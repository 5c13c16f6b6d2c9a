# A simulated GPU. A program with this folder first on its LD_LIBRARY_PATH finds it in place of the
# driver, NVRTC, cuBLASLt and cuDNN.
find_package(Threads REQUIRED)
add_library(ebb_simulator SHARED cublas.cc cudnn.cc driver.cc grid.cc guarded.cc nvrtc.cc streams.cc)
target_compile_features(ebb_simulator PRIVATE cxx_std_20)
target_include_directories(ebb_simulator SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(ebb_simulator PRIVATE EBB_REAL_NVRTC="$<TARGET_FILE:CUDA::nvrtc>"
                           EBB_HOST_COMPILER="${CMAKE_CXX_COMPILER}"
                           EBB_SIMULATOR_LIBRARY="$<TARGET_FILE:ebb_simulator>"
                           EBB_SIMULATOR_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(ebb_simulator PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)

set(major ${CUDAToolkit_VERSION_MAJOR})
foreach(name libcuda.so.1 libnvrtc.so.${major} libcublasLt.so.${major} libcudnn.so.9)
  file(CREATE_LINK libebb_simulator.so ${CMAKE_CURRENT_BINARY_DIR}/${name} SYMBOLIC)
endforeach()
