add_subdirectory(probe/kernels)
if(NOT PADDOCK_DEVICE_ARCH STREQUAL armv7)
  add_subdirectory(runner)
endif()

paddock_library(agent/process DEPENDS common/case)
paddock_library(agent/events DEPENDS common/base)
paddock_library(agent/device DEPENDS agent/process)
paddock_library(agent/cache DEPENDS agent/process)
paddock_library(agent/settings DEPENDS agent/device)
paddock_library(agent/sensors DEPENDS agent/device common/stats)
paddock_library(agent/energy DEPENDS agent/sensors)
paddock_library(agent/probe DEPENDS agent/sensors common/stats LINKS paddock_kernels
  EXCLUDE /probe/kernels/)
paddock_library(agent/monitor DEPENDS agent/events agent/sensors common/stats)
paddock_library(agent/workload DEPENDS agent/cache agent/energy agent/monitor agent/probe)
paddock_library(agent/executor DEPENDS agent/settings agent/workload)
paddock_library(agent/service DEPENDS agent/executor LINKS paddock_grpc)

add_executable(paddock-agent service/main.cc)
target_link_libraries(paddock-agent PRIVATE paddock_agent_service)
if(PADDOCK_DEVICE_ARCH)
  target_link_options(paddock-agent PRIVATE -static -s)
  set_target_properties(paddock-agent PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PADDOCK_LIB_DIR}/agents/${PADDOCK_DEVICE_ARCH})
elseif(NOT PADDOCK_SANITIZE)
  # The host build needs these targets only for clang-tidy and, with a sanitizer, for `--on local`.
  set_target_properties(paddock-agent paddock_agent_service PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
