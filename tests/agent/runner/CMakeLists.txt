paddock_unit_test(agent/runner LIBS paddock_runner)
target_compile_definitions(agent_runner_test PRIVATE HOST_RUNNER="$<TARGET_FILE:paddock-runner>")
add_dependencies(agent_runner_test models paddock-runner test_delegate)

# Builds the documented example runner as a user's pack. It is static, so it cannot be sanitized.
set(example_pack ${PROJECT_BINARY_DIR}/tests/example-pack)
add_executable(example-runner ${PROJECT_SOURCE_DIR}/docs/examples/example_runner.cc)
target_compile_options(example-runner PRIVATE -fno-sanitize=all)
target_link_options(example-runner PRIVATE -fno-sanitize=all -static -s)
set_target_properties(example-runner PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${example_pack})
string(REPLACE aarch64 arm64 example_arch ${CMAKE_SYSTEM_PROCESSOR})
file(CONFIGURE OUTPUT ${example_pack}/pack.json CONTENT [[
{"runtime": "example", "version": "1.0", "arch": "@example_arch@", "command": ["./example-runner"]}
]])
add_dependencies(agent_runner_test example-runner)

set(onnx_models ${PROJECT_BINARY_DIR}/models/looping.onnx)
add_custom_command(OUTPUT ${onnx_models}
  COMMAND ${PADDOCK_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/onnxruntime_models.py
    ${PROJECT_BINARY_DIR}/models
  DEPENDS onnxruntime_models.py ../../models/onnx_format.py
  VERBATIM)
target_sources(agent_runner_test PRIVATE ${onnx_models})

set(tflite_models ${PROJECT_BINARY_DIR}/models/appended-weights.tflite)
add_custom_command(OUTPUT ${tflite_models}
  COMMAND ${PADDOCK_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/tflite_models.py
    ${PROJECT_BINARY_DIR}/models
  DEPENDS tflite_models.py ../../models/tflite_format.py
  VERBATIM)
add_custom_target(tflite_models DEPENDS ${tflite_models})
add_dependencies(agent_runner_test tflite_models)

string(REPLACE aarch64 arm64 host_arch ${CMAKE_HOST_SYSTEM_PROCESSOR})
set(onnxruntime_pack ${PADDOCK_LIB_DIR}/packs/onnxruntime-${host_arch})

# This library is loaded with a pack's libraries, which include no sanitizer runtime.
add_library(old_onnxruntime SHARED mock/old_onnxruntime.cc)
target_include_directories(old_onnxruntime SYSTEM PRIVATE
  $<TARGET_PROPERTY:paddock_agent_runner_onnxruntime,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(old_onnxruntime PRIVATE -fno-sanitize=all)
target_link_options(old_onnxruntime PRIVATE -fno-sanitize=all)
target_compile_definitions(agent_runner_test PRIVATE
  OLD_ONNXRUNTIME="$<TARGET_FILE:old_onnxruntime>" ONNXRUNTIME_PACK="${onnxruntime_pack}")
add_dependencies(agent_runner_test old_onnxruntime)

# Stands in for a vendor's OpenCL driver and for its LiteRT dispatch library.
add_library(mock_vendor_driver SHARED mock/vendor_driver.cc)
set_target_properties(mock_vendor_driver PROPERTIES OUTPUT_NAME OpenCL)
target_compile_definitions(agent_runner_test PRIVATE
  MOCK_VENDOR_DRIVER="$<TARGET_FILE:mock_vendor_driver>"
  QNN_DIRECTORY="${PADDOCK_CACHE_DIR}/qnn-2.9.0")
add_dependencies(agent_runner_test mock_vendor_driver)

add_test(NAME AndroidPack
  COMMAND ${PADDOCK_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/android_pack_test.py
    ${onnxruntime_pack} ${PROJECT_BINARY_DIR}/models/tiny-plain.onnx)
set_tests_properties(AndroidPack PROPERTIES TIMEOUT 600)

add_subdirectory(mock)
add_dependencies(agent_runner_test mock_libraries)

# Repeats the runner's tests with the bionic runner in each pack: see runner_process.h.
add_test(NAME BionicRunner COMMAND agent_runner_test --gtest_brief=1)
set_tests_properties(BionicRunner PROPERTIES ENVIRONMENT PADDOCK_TEST_BIONIC=1 TIMEOUT 600)
add_test(NAME BionicChecks
  COMMAND ${PADDOCK_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/bionic_checks_test.py)
set_tests_properties(BionicChecks PROPERTIES TIMEOUT 180)

# The peer of `./dev bench executorch`.
add_executable(executorch-loop EXCLUDE_FROM_ALL ../../bench/executorch_loop.cc)
target_link_libraries(executorch-loop PRIVATE executorch_wheel)
target_compile_options(executorch-loop PRIVATE -Wno-deprecated-declarations)
set_target_properties(executorch-loop PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
