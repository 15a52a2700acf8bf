# ExecuTorch has only a C++ API, so it has its own runner, which links the wheel's libraries.
paddock_unpack_wheel(executorch wheel_directory)
set(PADDOCK_EXECUTORCH_DIRECTORY ${wheel_directory}/executorch CACHE INTERNAL "")
set(include_directory ${PADDOCK_EXECUTORCH_DIRECTORY}/include)
file(GLOB wheel_libraries ${PADDOCK_EXECUTORCH_DIRECTORY}/lib/*.so)

add_library(executorch_wheel INTERFACE)
target_include_directories(executorch_wheel SYSTEM INTERFACE
  ${include_directory} ${include_directory}/executorch/runtime/core/portable_type/c10)
target_compile_definitions(executorch_wheel INTERFACE
  C10_USING_CUSTOM_GENERATED_MACROS ET_EVENT_TRACER_ENABLED ET_USE_THREADPOOL)
# Kernels and backends register in static constructors, so no symbol refers to their libraries.
target_link_libraries(executorch_wheel INTERFACE
  -Wl,--push-state,--no-as-needed ${wheel_libraries} -Wl,--pop-state)

target_link_libraries(paddock_agent_runner_executorch PUBLIC executorch_wheel)
# The thread count and a loaded method's inputs are available only through deprecated functions.
target_compile_options(paddock_agent_runner_executorch PRIVATE -Wno-deprecated-declarations)

add_executable(paddock-runner-executorch main.cc)
target_link_libraries(paddock-runner-executorch PRIVATE paddock_agent_runner_executorch)
set_target_properties(paddock-runner-executorch PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} SKIP_BUILD_RPATH ON)
if(PADDOCK_DEVICE_ARCH)
  target_link_options(paddock-runner-executorch PRIVATE -s)
  paddock_runtime_pack(executorch paddock-runner-executorch)
else() # The host build needs these targets only for clang-tidy.
  set_target_properties(paddock-runner-executorch paddock_agent_runner_executorch
    PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
