# Debian has no static ONNX library, so the classes are generated from its schema. They are not
# lite, so that tests can write models in protobuf's text format.
find_file(ONNX_SCHEMA onnx/onnx.proto REQUIRED)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(READ ${ONNX_SCHEMA} schema)
string(REPLACE "option optimize_for = LITE_RUNTIME;" "" schema "${schema}")
file(GENERATE OUTPUT ${generated}/onnx/onnx.proto CONTENT "${schema}")
add_custom_command(OUTPUT ${generated}/onnx/onnx.pb.cc ${generated}/onnx/onnx.pb.h
  DEPENDS ${generated}/onnx/onnx.proto
  COMMAND ${PROTOC} -I ${generated} --cpp_out=${generated} ${generated}/onnx/onnx.proto)
add_custom_target(generated_onnx_code DEPENDS ${generated}/onnx/onnx.pb.cc)
add_dependencies(generated_code generated_onnx_code)

add_library(paddock_model_schemas STATIC ${generated}/onnx/onnx.pb.cc)
add_dependencies(paddock_model_schemas generated_onnx_code)
target_include_directories(paddock_model_schemas SYSTEM PUBLIC ${generated})
target_link_libraries(paddock_model_schemas PUBLIC libraries)

# TensorFlow Lite's schema header requires the FlatBuffers version of its own Debian suite.
paddock_runtime_headers(tflite paddock_model_schemas)
paddock_fetch_headers(paddock_model_schemas --package libflatbuffers-dev 23.5.26)

# ExecuTorch's wheel has only the schema. Debian 12's flatc writes code that also compiles with the
# later FlatBuffers headers, so its check for an equal version is removed.
find_program(FLATC flatc REQUIRED)
set(pte_schemas ${PADDOCK_EXECUTORCH_DIRECTORY}/schema/program.fbs
  ${PADDOCK_EXECUTORCH_DIRECTORY}/schema/scalar_type.fbs)
set(pte_headers ${generated}/executorch/program_generated.h
  ${generated}/executorch/scalar_type_generated.h)
add_custom_command(OUTPUT ${pte_headers} DEPENDS ${pte_schemas}
  COMMAND ${FLATC} --cpp --scoped-enums -o ${generated}/executorch ${pte_schemas}
  COMMAND sed -i "/^static_assert(FLATBUFFERS_VERSION/,/;/d" ${pte_headers}
  VERBATIM)
add_custom_target(generated_pte_code DEPENDS ${pte_headers})
add_dependencies(generated_code generated_pte_code)
add_dependencies(paddock_model_schemas generated_pte_code)
