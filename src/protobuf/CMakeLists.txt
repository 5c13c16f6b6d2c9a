# An optional library for the small parts that need Protocol Buffers. ../graph_def has its own.
# To add to it, put the sources here and the schemas in schemas/ebb/, and name in `protobuf_parts`
# the target that users link.
set(protobuf_parts summary)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
file(GLOB schemas CONFIGURE_DEPENDS schemas/ebb/*.proto)
set(generated_dir ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated_dir})
set(generated "")
foreach(schema IN LISTS schemas)
  cmake_path(GET schema STEM name)
  list(APPEND generated ${generated_dir}/ebb/${name}.pb.cc ${generated_dir}/ebb/${name}.pb.h)
endforeach()
add_custom_command(OUTPUT ${generated} DEPENDS ${schemas} VERBATIM
                   COMMAND protobuf::protoc --cpp_out=${generated_dir}
                           --proto_path=${CMAKE_CURRENT_SOURCE_DIR}/schemas ${schemas})
add_custom_target(ebb_schemas DEPENDS ${generated})
set_source_files_properties(${generated} PROPERTIES COMPILE_OPTIONS -w)

add_library(ebb_protobuf ${sources} ${generated})
add_dependencies(ebb_protobuf ebb_schemas)
set_target_properties(ebb_protobuf PROPERTIES
                      EXPORT_NAME protobuf POSITION_INDEPENDENT_CODE ON VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                      INSTALL_RPATH $ORIGIN)
target_include_directories(ebb_protobuf PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(ebb_protobuf SYSTEM PRIVATE ${generated_dir})
target_link_libraries(ebb_protobuf PUBLIC ebb PRIVATE protobuf::libprotobuf)
target_compile_options(ebb_protobuf PRIVATE $<$<STREQUAL:$<CONFIG>,>:-O2>)

set(targets ebb_protobuf)
foreach(part IN LISTS protobuf_parts)
  add_library(ebb_${part} INTERFACE)
  add_library(ebb::${part} ALIAS ebb_${part})
  target_link_libraries(ebb_${part} INTERFACE ebb_protobuf)
  set_target_properties(ebb_${part} PROPERTIES EXPORT_NAME ${part})
  list(APPEND targets ebb_${part})
endforeach()

if(EBB_INSTALL)
  install(TARGETS ${targets} EXPORT ebb-protobuf-targets)
  install(EXPORT ebb-protobuf-targets NAMESPACE ebb:: DESTINATION ${package_dir})
endif()
