find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(hwy 1.0 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS */*.cc backends/reference/*.cc io/csv/*.cc
                                     session/staged/*.cc)
list(FILTER sources EXCLUDE REGEX "/(c_api|graph_def|mpi|protobuf)/[^/]*$")
file(GLOB cpu_sources CONFIGURE_DEPENDS backends/cpu/*.cc)
file(GLOB simd_sources CONFIGURE_DEPENDS backends/cpu/simd/*.cc)
add_library(ebb ${sources} ${cpu_sources})
include(backends/cuda/cuda.cmake)
ebb_batch_sources(ebb)
target_sources(ebb PRIVATE ${simd_sources})  # Each includes itself, once for each instruction set.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  # The kernels stay out of the batches, so that their inlining does not depend on them.
  set_source_files_properties(${cpu_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()
add_library(ebb::ebb ALIAS ebb)
# Position-independent even when static, so that it can go into a plug-in or a Python module.
set_target_properties(ebb PROPERTIES POSITION_INDEPENDENT_CODE ON
                                     VERSION ${PROJECT_VERSION}
                                     SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(ebb PUBLIC cxx_std_20)
target_include_directories(ebb PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                               PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ebb PUBLIC fmt::fmt Eigen3::Eigen
                          PRIVATE hwy::hwy nlohmann_json::nlohmann_json Threads::Threads ZLIB::ZLIB)
# A namespace of its own keeps the linker from swapping Ebb's instances of Eigen's templates for
# those of a program that compiles Eigen with other flags.
target_compile_definitions(ebb PRIVATE Eigen=ebb_eigen)
# A product and a sum become one FMA only where the code says so: otherwise a loop's vector body
# and its tail could round differently.
target_compile_options(ebb PRIVATE -ffp-contract=off -fno-math-errno)
# Position-independent code otherwise inlines none of the library's own functions.
target_compile_options(ebb PRIVATE $<$<CONFIG:Release,RelWithDebInfo>:-fno-semantic-interposition>)
# A project that includes Ebb and names no build type still gets a fast library.
target_compile_options(ebb PRIVATE $<$<STREQUAL:$<CONFIG>,>:-O2>)

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=.*undefined")
  # With checks at each unrolled access, each of these files would take minutes to optimise.
  # Products are too slow to test that way, so they give up UBSan instead.
  set_source_files_properties(${simd_sources} PROPERTIES COMPILE_OPTIONS -O0)
  set_source_files_properties(backends/cpu/simd/gemm.cc
                              PROPERTIES COMPILE_OPTIONS -fno-sanitize=undefined)
else()
  # The vector loops are only usable when optimised, whatever the build type.
  set_source_files_properties(${simd_sources} PROPERTIES COMPILE_OPTIONS -O3)
endif()
if(EBB_WITH_LIBFUZZER)
  # Tracing the kernels' loops would slow them tenfold, and teach a fuzzer little.
  set_property(SOURCE ${simd_sources} ${cpu_sources} APPEND
               PROPERTY COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)
  add_compile_options(-fsanitize=fuzzer-no-link)
  target_compile_options(ebb PRIVATE -fsanitize=fuzzer-no-link)
endif()

if(EBB_WITH_PROTOBUF)
  add_subdirectory(graph_def)
  add_subdirectory(c_api)
endif()

if(EBB_INSTALL)
  include(GNUInstallDirs)
  set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ebb)
  install(TARGETS ebb EXPORT ebb-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ebb-targets NAMESPACE ebb:: DESTINATION ${package_dir})
  include(package.cmake)
endif()

if(EBB_WITH_PROTOBUF)
  add_subdirectory(protobuf)
endif()
if(EBB_WITH_MPI)
  add_subdirectory(mpi)
endif()
