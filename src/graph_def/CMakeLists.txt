set(schema ${CMAKE_CURRENT_BINARY_DIR}/schema.pb)
add_custom_command(
  OUTPUT ${schema}.cc ${schema}.h
  COMMAND protobuf::protoc --proto_path=${PROJECT_SOURCE_DIR}/src
          --cpp_out=${PROJECT_BINARY_DIR}/src graph_def/schema.proto
  DEPENDS schema.proto protobuf::protoc
  VERBATIM)
add_custom_target(ebb_graph_def_schema DEPENDS ${schema}.h)

file(GLOB sources CONFIGURE_DEPENDS *.cc import/*.cc export/*.cc)
add_library(ebb_graph_def ${sources})
ebb_batch_sources(ebb_graph_def)
add_dependencies(ebb_graph_def ebb_graph_def_schema)
target_sources(ebb_graph_def PRIVATE ${schema}.cc ${schema}.h)
set_source_files_properties(${schema}.cc PROPERTIES COMPILE_OPTIONS -w
                                                    SKIP_UNITY_BUILD_INCLUSION ON)
add_library(ebb::graph_def ALIAS ebb_graph_def)
set_target_properties(
  ebb_graph_def PROPERTIES EXPORT_NAME graph_def POSITION_INDEPENDENT_CODE ON
                           VERSION ${PROJECT_VERSION}
                           SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                           INSTALL_RPATH $ORIGIN)
target_link_libraries(ebb_graph_def PUBLIC ebb::ebb PRIVATE $<BUILD_INTERFACE:ebb_graph_def_headers>
                                                            protobuf::libprotobuf)
# It only builds graphs, so optimising it further takes longer than it saves.
target_compile_options(ebb_graph_def PRIVATE $<$<CONFIG:Release>:-O1>)

# What code that includes the headers of this folder links, besides ebb::graph_def.
add_library(ebb_graph_def_headers INTERFACE)
target_include_directories(ebb_graph_def_headers INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(ebb_graph_def_headers SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/src)
target_link_libraries(ebb_graph_def_headers INTERFACE protobuf::libprotobuf)

if(EBB_INSTALL)
  install(TARGETS ebb_graph_def EXPORT ebb-protobuf-targets)
endif()
