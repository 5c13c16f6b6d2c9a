file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(ebb_c SHARED ${sources})
ebb_batch_sources(ebb_c)
add_library(ebb::c ALIAS ebb_c)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(
  ebb_c PROPERTIES EXPORT_NAME c LINK_DEPENDS ${exports} VERSION ${PROJECT_VERSION}
                   SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} INSTALL_RPATH $ORIGIN)
target_include_directories(ebb_c PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(ebb_c PRIVATE ebb::graph_def $<BUILD_INTERFACE:ebb_graph_def_headers>)
target_link_options(ebb_c PRIVATE LINKER:--version-script=${exports})
target_compile_definitions(ebb_c PRIVATE EBB_VERSION="${PROJECT_VERSION}")
# It only passes calls on, so optimising it further takes longer than it saves.
target_compile_options(ebb_c PRIVATE $<$<CONFIG:Release>:-O1>)
if(EBB_WITH_CUDA)
  target_compile_definitions(ebb_c PRIVATE EBB_WITH_CUDA)
  target_include_directories(ebb_c SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()

if(EBB_INSTALL)
  # With the other libraries inside it, its users need no Protocol Buffers package of their own.
  set(export_set ebb-targets)
  if(BUILD_SHARED_LIBS)
    set(export_set ebb-protobuf-targets)
  endif()
  include(GNUInstallDirs)
  install(TARGETS ebb_c EXPORT ${export_set} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endif()
