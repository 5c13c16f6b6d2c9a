include(../optional_library.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
ebb_add_optional_library(mpi ${sources})
ebb_batch_sources(ebb_mpi)
target_link_libraries(ebb_mpi PUBLIC ebb::ebb PRIVATE MPI::MPI_CXX Threads::Threads)

if(EBB_INSTALL)
  install(TARGETS ebb_mpi EXPORT ebb-mpi-targets)
  install(EXPORT ebb-mpi-targets NAMESPACE ebb:: DESTINATION ${package_dir})
endif()
