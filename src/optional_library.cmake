# What the libraries beside the core have in common.
include_guard(GLOBAL)

# ebb_add_optional_library(NAME [SHARED] SOURCE...) makes ebb_NAME, which users link as ebb::NAME.
# It may include the core's internal headers.
function(ebb_add_optional_library name)
  add_library(ebb_${name} ${ARGN})
  add_library(ebb::${name} ALIAS ebb_${name})
  set_target_properties(ebb_${name} PROPERTIES
                        EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON INSTALL_RPATH $ORIGIN
                        VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  target_include_directories(ebb_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
endfunction()

# Compiles SCHEMA, a .proto file that is named from the folder ROOT, into LIBRARY. Its header is
# included by the same name, from src/ of the build. The target GENERATOR only writes it.
function(ebb_add_schema library generator root schema)
  set(out ${PROJECT_BINARY_DIR}/src)
  cmake_path(REPLACE_EXTENSION schema pb OUTPUT_VARIABLE stem)
  add_custom_command(OUTPUT ${out}/${stem}.cc ${out}/${stem}.h
                     COMMAND protobuf::protoc --proto_path=${root} --cpp_out=${out} ${schema}
                     DEPENDS ${root}/${schema} protobuf::protoc VERBATIM)
  add_custom_target(${generator} DEPENDS ${out}/${stem}.h)
  add_dependencies(${library} ${generator})
  target_sources(${library} PRIVATE ${out}/${stem}.cc ${out}/${stem}.h)
  set_source_files_properties(${out}/${stem}.cc PROPERTIES COMPILE_OPTIONS -w
                                                           SKIP_UNITY_BUILD_INCLUSION ON)
  target_include_directories(${library} SYSTEM PRIVATE ${out})
  target_link_libraries(${library} PRIVATE protobuf::libprotobuf)
endfunction()
