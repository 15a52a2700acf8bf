# These libraries are loaded with a pack's libraries, which include no sanitizer runtime.
function(paddock_mock_library target output)
  add_library(${target} SHARED ${ARGN})
  target_compile_options(${target} PRIVATE -fno-sanitize=all)
  target_link_options(${target} PRIVATE -fno-sanitize=all -Wl,--no-as-needed)
  cmake_path(GET output FILENAME name)
  cmake_path(GET output PARENT_PATH directory)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SKIP_BUILD_RPATH ON UNITY_BUILD OFF
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/${directory})
  add_dependencies(mock_libraries ${target})
endfunction()
add_custom_target(mock_libraries)
set(empty_source ${CMAKE_CURRENT_BINARY_DIR}/empty.cc)
file(CONFIGURE OUTPUT ${empty_source} CONTENT "")

# The dependencies of the bionic runner. Each also depends on glibc's libc and libm.
paddock_mock_library(mock_bionic_libc mock-bionic/c bionic_libc.cc)
paddock_mock_library(mock_bionic_libm mock-bionic/m ${empty_source})
paddock_mock_library(mock_bionic_libdl mock-bionic/dl ${empty_source})

paddock_mock_library(mock_old_runtime mock/old_runtime runtime_version.cc)
paddock_mock_library(mock_versioned_runtime mock/versioned_runtime runtime_version.cc)
target_compile_definitions(mock_versioned_runtime PRIVATE MOCK_HAS_ABI_VERSION)

paddock_mock_library(tflite_link_stub mock/tensorflowlite_c ${empty_source})
paddock_mock_library(mock_xnnpack mock/xnnpack
  xnnpack_delegate.cc ${PROJECT_SOURCE_DIR}/tests/delegate/test_delegate.cc)
target_compile_definitions(mock_xnnpack PRIVATE TEST_DELEGATE_NAME="TfLiteXNNPackDelegate")
target_include_directories(mock_xnnpack SYSTEM PRIVATE
  $<TARGET_PROPERTY:paddock_agent_runner_tflite,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(mock_xnnpack PRIVATE tflite_link_stub)
