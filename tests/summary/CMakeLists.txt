ebb_add_tests(summary . ebb::summary protobuf::libprotobuf)

add_executable(write_events write_events.cc)
target_link_libraries(write_events PRIVATE ebb::summary)

set(EBB_TENSORBOARD_PYTHON "" CACHE FILEPATH "A Python with TensorBoard, to read Ebb's event files")
if(EBB_TENSORBOARD_PYTHON)
  add_test(NAME summary.tensorboard_reads_it
           COMMAND ${EBB_TENSORBOARD_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/check_tensorboard.py
                   $<TARGET_FILE:write_events>)
  set_tests_properties(summary.tensorboard_reads_it PROPERTIES LABELS summary)
endif()
