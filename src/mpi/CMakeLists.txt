file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(ebb_mpi ${sources})
add_library(ebb::mpi ALIAS ebb_mpi)
ebb_batch_sources(ebb_mpi)
set_target_properties(ebb_mpi PROPERTIES EXPORT_NAME mpi POSITION_INDEPENDENT_CODE ON
                                         INSTALL_RPATH $ORIGIN
                                         VERSION ${PROJECT_VERSION}
                                         SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(ebb_mpi PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(ebb_mpi PUBLIC ebb::ebb PRIVATE MPI::MPI_CXX Threads::Threads)

if(EBB_INSTALL)
  install(TARGETS ebb_mpi EXPORT ebb-mpi-targets)
  install(EXPORT ebb-mpi-targets NAMESPACE ebb:: DESTINATION ${package_dir})
endif()
