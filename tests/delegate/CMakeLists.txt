add_library(test_delegate SHARED test_delegate.cc)
target_include_directories(test_delegate SYSTEM PRIVATE
  $<TARGET_PROPERTY:paddock_agent_runner_tflite,INTERFACE_INCLUDE_DIRECTORIES>)
# The delegate is loaded with a pack's libraries, which include no sanitizer runtime.
target_compile_options(test_delegate PRIVATE -fno-sanitize=all)
target_link_options(test_delegate PRIVATE -fno-sanitize=all)
set_target_properties(test_delegate PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
