# Generates models/convnet.{tflite,onnx} and the small variants that tests need.
find_program(PADDOCK_PYTHON python3 REQUIRED)

set(models)
macro(paddock_model name)
  foreach(format tflite onnx)
    set(model ${CMAKE_BINARY_DIR}/models/${name}.${format})
    add_custom_command(OUTPUT ${model}
      COMMAND ${PADDOCK_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/make_model.py ${model} ${ARGN}
      DEPENDS make_model.py graph.py onnx_format.py tflite_format.py
      VERBATIM)
    list(APPEND models ${model})
  endforeach()
endmacro()

paddock_model(convnet)
foreach(variant plain two-inputs dynamic dynamic-batch float16)
  paddock_model(tiny-${variant} --variant ${variant} --layers 2 --channels 8 --resolution 16)
endforeach()
set(value_files ${CMAKE_BINARY_DIR}/models/values)
add_custom_command(OUTPUT ${value_files}/outputs.npz
  COMMAND ${PADDOCK_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/value_files.py ${value_files}
  DEPENDS value_files.py onnx_format.py
  VERBATIM)
list(APPEND models ${value_files}/outputs.npz)
# For `paddock doctor --self-test`.
configure_file(executorch/tiny-xnnpack.pte ${CMAKE_BINARY_DIR}/models/convnet.pte COPYONLY)
foreach(name convnet.tflite convnet.onnx convnet.pte)
  add_custom_command(OUTPUT ${PADDOCK_LIB_DIR}/models/${name} DEPENDS ${CMAKE_BINARY_DIR}/models/${name}
    COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_BINARY_DIR}/models/${name} ${PADDOCK_LIB_DIR}/models/${name})
  list(APPEND models ${PADDOCK_LIB_DIR}/models/${name})
endforeach()
add_custom_target(models ALL DEPENDS ${models})
