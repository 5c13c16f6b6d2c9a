include(../optional_library.cmake)

# For text_format.cc: the schema as data.
set(descriptor ${CMAKE_CURRENT_BINARY_DIR}/schema_descriptor)
add_custom_command(OUTPUT ${descriptor}.cc
                   COMMAND protobuf::protoc --descriptor_set_out=${descriptor}.bin schema.proto
                   COMMAND ${CMAKE_COMMAND} -DDESCRIPTOR=${descriptor}.bin -DSOURCE=${descriptor}.cc
                           -P embed_descriptor.cmake
                   DEPENDS schema.proto embed_descriptor.cmake protobuf::protoc
                   WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS *.cc import/*.cc export/*.cc)
ebb_add_optional_library(graph_def ${sources} ${descriptor}.cc)
ebb_batch_sources(ebb_graph_def)
ebb_add_schema(ebb_graph_def ebb_graph_def_schema ${PROJECT_SOURCE_DIR}/src graph_def/schema.proto)
target_link_libraries(ebb_graph_def PUBLIC ebb::ebb)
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
