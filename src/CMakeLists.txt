find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(hwy 1.0 REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(ebb ${sources})
add_library(ebb::ebb ALIAS ebb)
target_compile_features(ebb PUBLIC cxx_std_20)
target_include_directories(ebb PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                               PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ebb PUBLIC fmt::fmt Eigen3::Eigen
                          PRIVATE hwy::hwy Threads::Threads ZLIB::ZLIB)
# A product and a sum become one FMA only where the code says so: otherwise a loop's vector body
# and its tail could round differently.
target_compile_options(ebb PRIVATE -ffp-contract=off -fno-math-errno)

# The vector loops are only usable when optimised, whatever the build type.
file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS backends/cpu/simd/*.cc)
set_source_files_properties(${simd_sources} PROPERTIES COMPILE_OPTIONS -O3)
