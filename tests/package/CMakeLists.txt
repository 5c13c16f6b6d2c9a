set(consumer ${CMAKE_CURRENT_SOURCE_DIR}/consumer)
set(scratch ${CMAKE_CURRENT_BINARY_DIR}/scratch)
set(configure_consumer ${CMAKE_COMMAND} -S ${consumer} -G ${CMAKE_GENERATOR}
    -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}
    -DWITH_SUMMARY=${EBB_WITH_PROTOBUF})

# Each step needs the one before it, and running any of them runs those first.
function(add_package_step name after)
  add_test(NAME package.${name} COMMAND ${ARGN})
  set_tests_properties(package.${name} PROPERTIES LABELS package FIXTURES_SETUP package_${name})
  if(after)
    set_tests_properties(package.${name} PROPERTIES FIXTURES_REQUIRED package_${after})
  endif()
endfunction()

add_package_step(includes_point_one_way "" ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/layers.cmake)
add_package_step(clean "" ${CMAKE_COMMAND} -E rm -rf ${scratch})

# This only configures, from the working tree. .ci/fetch_content clones, builds and trains.
add_package_step(fetch_content clean ${configure_consumer} -B ${scratch}/fetched -DEBB_GIT_URL=unused
                 -DEBB_GIT_TAG=main -DFETCHCONTENT_SOURCE_DIR_EBB=${PROJECT_SOURCE_DIR})

if(EBB_INSTALL)
  add_package_step(install clean
                   ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR}/src --prefix ${scratch}/prefix)
  add_package_step(find install
                   ${configure_consumer} -B ${scratch}/found -DCMAKE_PREFIX_PATH=${scratch}/prefix)
  add_package_step(build find ${CMAKE_COMMAND} --build ${scratch}/found)
  add_package_step(run build ${scratch}/found/consumer)

  # The Debian package is unpacked rather than installed, and used through pkg-config.
  find_program(EBB_DPKG_DEB dpkg-deb)
  find_package(PkgConfig QUIET)
  if(PROJECT_IS_TOP_LEVEL AND EBB_DPKG_DEB AND PKG_CONFIG_FOUND)
    add_package_step(pack clean ${CMAKE_CPACK_COMMAND} -B ${scratch}/deb
                     --config ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
    add_package_step(use_deb pack ${CMAKE_CURRENT_SOURCE_DIR}/use_deb.sh ${scratch}/deb
                     "${CMAKE_CXX_COMPILER} ${CMAKE_CXX_FLAGS}")
  endif()
  if(EBB_WITH_MPI)
    add_package_step(run_mpi build ${scratch}/found/alone)
  endif()
  if(EBB_WITH_PROTOBUF)
    add_package_step(run_summary build ${scratch}/found/logger ${scratch}/events
                     ${scratch}/found/liblogger_plugin.so)
    add_package_step(run_graph_def build ${scratch}/found/graph_file ${scratch}/graph.pb)
    add_package_step(find_without_protobuf install
                     ${configure_consumer} -B ${scratch}/core -DCMAKE_PREFIX_PATH=${scratch}/prefix
                     -DWITH_SUMMARY=OFF -DCMAKE_DISABLE_FIND_PACKAGE_Protobuf=ON)
  endif()
endif()
