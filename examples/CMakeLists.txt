find_package(CLI11 REQUIRED)

add_custom_target(examples)
file(GLOB sources CONFIGURE_DEPENDS *.cc)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM example)
  add_executable(${example} ${source})
  target_link_libraries(${example} PRIVATE ebb::ebb CLI11::CLI11)
  # Their time goes on compiling the flag parser, not on running their own code.
  target_compile_options(${example} PRIVATE $<$<CONFIG:Release>:-O1>)
  add_dependencies(examples ${example})
endforeach()

if(TARGET ebb::c)
  add_subdirectory(c)
endif()
