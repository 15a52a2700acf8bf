if(PADDOCK_DEVICE_ARCH)
  # The same object files are linked for glibc and for bionic, which has no copy relocations.
  add_compile_options(-fPIC -fno-semantic-interposition)
  if(PADDOCK_DEVICE_ARCH STREQUAL arm64)
    add_compile_options(-ffixed-x18) # Android reserves this register.
  endif()
endif()

# The runner links no other Paddock library, so that the NDK can build it alone.
paddock_library(agent/runner/core LINKS ${CMAKE_DL_LIBS})
paddock_library(agent/runner/tflite DEPENDS agent/runner/core)
paddock_library(agent/runner/litert DEPENDS agent/runner/tflite)
paddock_library(agent/runner/onnxruntime DEPENDS agent/runner/core)
paddock_library(agent/runner/executorch DEPENDS agent/runner/core)
# Keeps stb_image's macros and identifiers out of the other files.
set_source_files_properties(core/image.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(paddock_runner INTERFACE)
add_library(paddock_runner_main OBJECT main.cc)
target_link_libraries(paddock_runner_main PRIVATE paddock_runner)
add_executable(paddock-runner $<TARGET_OBJECTS:paddock_runner_main>)
target_link_libraries(paddock-runner PRIVATE paddock_runner)
set_target_properties(paddock-runner PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
if(PADDOCK_DEVICE_ARCH)
  target_link_options(paddock-runner PRIVATE -s)
endif()

# Each directory with a runtime.json is a runtime. One with a CMakeLists.txt has its own runner.
include(${PROJECT_SOURCE_DIR}/third_party/runtimes/runtimes.cmake)
file(GLOB runtime_configs RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS */runtime.json)
foreach(runtime_config IN LISTS runtime_configs)
  cmake_path(GET runtime_config PARENT_PATH runtime)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${runtime}/CMakeLists.txt)
    add_subdirectory(${runtime})
    continue()
  endif()
  target_link_libraries(paddock_runner INTERFACE paddock_agent_runner_${runtime})
  paddock_runtime_headers(${runtime} paddock_agent_runner_${runtime})
  if(PADDOCK_DEVICE_ARCH)
    paddock_runtime_pack(${runtime} paddock-runner)
  endif()
endforeach()

paddock_library(agent/runner/bionic)
if(PADDOCK_DEVICE_ARCH)
  add_subdirectory(bionic)
else() # The host build needs this target only for clang-tidy.
  set_target_properties(paddock_agent_runner_bionic PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
