# What installing gives beside the libraries: headers, package files for CMake and pkg-config, and
# with `cpack`, a Debian package of it all.
include(CMakePackageConfigHelpers)
get_target_property(library_type ebb TYPE)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ebb TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)

configure_file(ebb-config.cmake.in ebb-config.cmake @ONLY)
write_basic_package_version_file(ebb-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/ebb-config.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/ebb-config-version.cmake DESTINATION ${package_dir})

# Its paths start from the file's own folder, so that the prefix can be moved.
file(RELATIVE_PATH up ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
set(pc_prefix "\${pcfiledir}/${up}")
cmake_path(APPEND pc_libdir "\${prefix}" ${CMAKE_INSTALL_LIBDIR})
cmake_path(APPEND pc_includedir "\${prefix}" ${CMAKE_INSTALL_INCLUDEDIR})
if(library_type STREQUAL "STATIC_LIBRARY")
  set(pc_static_requires "libhwy zlib")
  set(pc_static_libs "-ldl -pthread")
endif()
configure_file(ebb.pc.in ebb.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/ebb.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_NAME libebb-dev)
  set(CPACK_PACKAGE_CONTACT "The Ebb project")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS
      "libeigen3-dev, libfmt-dev, libhwy-dev, nlohmann-json3-dev, zlib1g-dev")
  if(EBB_WITH_PROTOBUF)
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libprotobuf-dev")
  endif()
  if(EBB_WITH_MPI)
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libopenmpi-dev)
  endif()
  set(CPACK_OUTPUT_CONFIG_FILE ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
  include(CPack)
endif()
