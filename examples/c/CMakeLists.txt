enable_language(C)
add_executable(train_spirals train_spirals.c)
target_link_libraries(train_spirals PRIVATE ebb::c m)
# Linked as C++ only so that it gets any sanitizer that the library was built with.
set_target_properties(train_spirals PROPERTIES RUNTIME_OUTPUT_DIRECTORY .. LINKER_LANGUAGE CXX)
add_dependencies(examples train_spirals)
