paddock_test(e2e_test
  SOURCES
    harness/farm.cc
    harness/phone.cc
    access_test.cc
    bad_input_test.cc
    checks_test.cc
    clock_lock_test.cc
    compare_test.cc
    devices_test.cc
    evidence_test.cc
    executorch_test.cc
    hosts_test.cc
    jobs_test.cc
    lab_test.cc
    models_test.cc
    probe_test.cc
    profiles_test.cc
    tools_test.cc
    gpu_test.cc
    limits_test.cc
    model_resolution_test.cc
    case_identity_test.cc
    verdict_test.cc
    device_identity_test.cc
    validity_test.cc
    compare_mean_test.cc
    android_build_test.cc
    tensor_files_test.cc
    dynamic_outputs_test.cc
    energy_test.cc
  LIBS paddock_test_process -l:libminizip.a -l:libz.a)
add_dependencies(e2e_test mock_libraries)
target_compile_definitions(e2e_test PRIVATE PADDOCK_LLAMA_DIR="${PADDOCK_CACHE_DIR}/llama-9222"
  PADDOCK_SEAWEED_DIR="${PADDOCK_CACHE_DIR}/seaweedfs")

add_dependencies(e2e_test tflite_models power_hal)

# A third-party runner with programmable iteration times, for the tests and the benchmarks.
set(pattern_pack ${PROJECT_BINARY_DIR}/tests/pattern-pack)
add_executable(pattern-runner pattern_runner.cc)
target_compile_options(pattern-runner PRIVATE -O2 -fno-sanitize=all)
target_link_options(pattern-runner PRIVATE -fno-sanitize=all -static -s)
set_target_properties(pattern-runner PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${pattern_pack})
string(REPLACE aarch64 arm64 pattern_arch ${CMAKE_SYSTEM_PROCESSOR})
file(CONFIGURE OUTPUT ${pattern_pack}/pack.json CONTENT [[
{"runtime": "pattern", "version": "1", "arch": "@pattern_arch@", "command": ["./pattern-runner"]}
]])
add_dependencies(e2e_test pattern-runner)
