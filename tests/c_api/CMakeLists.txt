enable_language(C)
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(spirals ${PROJECT_SOURCE_DIR}/examples/c/spirals.pb)

file(GLOB tour_sources CONFIGURE_DEPENDS tour/*.c)
add_executable(c_api_tour ${tour_sources})
target_link_libraries(c_api_tour PRIVATE ebb::c)
set_target_properties(c_api_tour PROPERTIES LINKER_LANGUAGE CXX)  # For the sanitizers' flags.
target_compile_features(c_api_tour PRIVATE c_std_11)
target_compile_options(c_api_tour PRIVATE ${light_optimisation})
add_test(NAME c_api.prints_what_tensorflow_does
         COMMAND ${here}/same_output.sh ${here}/tensorflow_output.txt $<TARGET_FILE:c_api_tour>
                 ${spirals} ${here}/loop.pb)
add_test(NAME c_api.exports_only_its_functions
         COMMAND ${here}/check_exports.sh ${CMAKE_NM} $<TARGET_FILE:ebb_c>
                 ${PROJECT_SOURCE_DIR}/include/ebb/c_api.h)
set_tests_properties(c_api.prints_what_tensorflow_does c_api.exports_only_its_functions
                     PROPERTIES LABELS c_api)

# Where Ebb is stricter or more lenient than TensorFlow, and what the tour cannot print.
ebb_add_tests(c_api . ebb::c)
target_compile_definitions(c_api_test PRIVATE EBB_SPIRALS="${spirals}" EBB_LOOP="${here}/loop.pb")

if(EBB_BUILD_EXAMPLES)
  add_test(NAME examples.train_spirals COMMAND train_spirals ${spirals})
  set_tests_properties(examples.train_spirals PROPERTIES LABELS examples PASS_REGULAR_EXPRESSION
                                                         "accuracy on new points: (0.9[89]|1.0)")
endif()

if(EBB_INSTALL)
  set(scratch ${PROJECT_BINARY_DIR}/tests/package/scratch)
  add_test(NAME package.use_from_c
           COMMAND ${CMAKE_CTEST_COMMAND} --build-and-test ${here}/consumer ${scratch}/from_c
                   --build-generator ${CMAKE_GENERATOR}
                   --build-options -DCMAKE_PREFIX_PATH=${scratch}/prefix
                                   -DCMAKE_C_FLAGS=${CMAKE_CXX_FLAGS}
                   --test-command consumer ${spirals})
  set_tests_properties(package.use_from_c PROPERTIES LABELS package
                                                     FIXTURES_REQUIRED package_install)
endif()
