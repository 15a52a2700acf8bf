paddock_unit_test(host/tools LIBS paddock_host_tools)

set(gguf ${CMAKE_BINARY_DIR}/models/tiny.gguf)
add_custom_command(OUTPUT ${gguf}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${CMAKE_BINARY_DIR}/models
  COMMAND ${PADDOCK_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/make_gguf.py ${gguf}
  DEPENDS make_gguf.py
  VERBATIM)
add_custom_target(gguf ALL DEPENDS ${gguf})
