include(../optional_library.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
ebb_add_optional_library(summary ${sources})
ebb_add_schema(ebb_summary ebb_schemas ${CMAKE_CURRENT_SOURCE_DIR}/schemas ebb/event.proto)
target_link_libraries(ebb_summary PUBLIC ebb::ebb)
target_compile_options(ebb_summary PRIVATE $<$<STREQUAL:$<CONFIG>,>:-O2>)

if(EBB_INSTALL)
  install(TARGETS ebb_summary EXPORT ebb-protobuf-targets)
  install(EXPORT ebb-protobuf-targets NAMESPACE ebb:: DESTINATION ${package_dir})
endif()
