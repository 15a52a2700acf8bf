find_package(GTest REQUIRED)
include(GoogleTest)

add_library(paddock_test_support INTERFACE)
target_link_libraries(paddock_test_support INTERFACE GTest::gmock GTest::gtest_main)
target_compile_definitions(paddock_test_support INTERFACE
  PADDOCK_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  PADDOCK_BUILD_DIR="${PROJECT_BINARY_DIR}"
  PADDOCK_LIB_DIR="${PADDOCK_LIB_DIR}")

add_library(paddock_test_process STATIC e2e/harness/process.cc)
target_link_libraries(paddock_test_process PUBLIC paddock_common_case)
target_compile_options(paddock_test_process PRIVATE -O0)

# paddock_test(NAME SOURCES files... LIBS targets...)
function(paddock_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBS")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE paddock_test_support ${arg_LIBS})
  # -O0 halves the compile time, and tests spend their run time in the product.
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  set(discovery ${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
  gtest_discover_tests(${discovery} TEST_FILTER "-*.Serial*" PROPERTIES TIMEOUT 180)
  # Tests whose names start with "Serial" require idle cores.
  gtest_discover_tests(${discovery} TEST_FILTER "*.Serial*" PROPERTIES TIMEOUT 180 RUN_SERIAL ON)
endfunction()

# paddock_unit_test(DIRECTORY LIBS targets...)
#
# Builds the tests of a source directory: tests/host/store/*.cc becomes host_store_test.
function(paddock_unit_test directory)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${directory}/*.cc)
  string(REPLACE / _ name ${directory}_test)
  paddock_test(${name} SOURCES ${sources} ${ARGN})
endfunction()

paddock_unit_test(common/base LIBS paddock_common_base)
paddock_unit_test(common/case LIBS paddock_common_case)
paddock_unit_test(common/stats LIBS paddock_common_stats)

paddock_unit_test(agent/process LIBS paddock_agent_process)
paddock_unit_test(agent/events LIBS paddock_agent_events)
paddock_unit_test(agent/cache LIBS paddock_agent_cache)
paddock_unit_test(agent/device LIBS paddock_agent_device)
paddock_unit_test(agent/sensors LIBS paddock_agent_monitor)
paddock_unit_test(agent/energy LIBS paddock_agent_energy paddock_test_process)
add_dependencies(agent_energy_test power_hal)
paddock_unit_test(agent/probe LIBS paddock_agent_probe)
paddock_unit_test(agent/monitor LIBS paddock_agent_monitor)
paddock_unit_test(agent/workload LIBS paddock_agent_workload paddock_host_analysis)
paddock_unit_test(agent/executor LIBS paddock_agent_executor)

paddock_unit_test(host/base LIBS paddock_host_base)
paddock_unit_test(host/domain LIBS paddock_host_domain)
paddock_unit_test(host/model LIBS paddock_host_model)
paddock_unit_test(host/adb LIBS paddock_host_adb)
paddock_unit_test(host/analysis LIBS paddock_host_analysis)
paddock_unit_test(host/store LIBS paddock_host_store paddock_test_process)
paddock_unit_test(host/artifacts LIBS paddock_host_artifacts)
paddock_unit_test(host/fleet LIBS paddock_host_fleet)
paddock_unit_test(host/scheduler LIBS paddock_host_scheduler)
paddock_unit_test(host/suite LIBS paddock_host_suite)
paddock_unit_test(host/jobs LIBS paddock_host_jobs)
paddock_unit_test(host/report LIBS paddock_host_cli)
paddock_unit_test(host/client LIBS paddock_host_cli)
paddock_unit_test(host/cli LIBS paddock_host_cli)

foreach(directory models delegate agent/runner host/tools rig e2e http chaos fuzz scale kernel kernels
    docs)
  add_subdirectory(${directory})
endforeach()
