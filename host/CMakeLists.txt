paddock_library(host/base DEPENDS common/case common/stats)
# GCC mistakes Asio's recycled coroutine frames for mismatched allocations.
target_compile_options(paddock_host_base PUBLIC -Wno-mismatched-new-delete)
# Asio 1.22 does not detect Clang's coroutine support.
target_compile_definitions(paddock_host_base PUBLIC ASIO_SEPARATE_COMPILATION ASIO_HAS_CO_AWAIT
  ASIO_HAS_STD_COROUTINE)
# A separate object keeps Asio's static initializers out of the CLI.
set_source_files_properties(base/loop.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# These files instantiate parsers that are slow to optimize and run only once.
set_source_files_properties(base/config.cc PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(base/option_parser.cc base/toml_document.cc suite/suite_file.cc
  PROPERTIES COMPILE_OPTIONS -O1)

paddock_library(host/domain DEPENDS host/base)
add_subdirectory(model)
paddock_library(host/model DEPENDS host/domain LINKS paddock_model_schemas)
paddock_library(host/tools DEPENDS host/domain)
paddock_library(host/analysis DEPENDS host/tools)
paddock_library(host/adb DEPENDS host/base)
paddock_library(host/store DEPENDS host/adb host/analysis LINKS sqlite3 pq)
paddock_library(host/artifacts DEPENDS host/store LINKS curl)
paddock_library(host/fleet DEPENDS host/artifacts LINKS paddock_grpc)
paddock_library(host/scheduler DEPENDS host/fleet)
paddock_library(host/suite DEPENDS host/model)
paddock_library(host/jobs DEPENDS host/model host/scheduler)
paddock_library(host/report DEPENDS host/suite)
paddock_library(host/api DEPENDS host/jobs LINKS microhttpd)
paddock_library(host/daemon DEPENDS host/api)
paddock_library(host/client DEPENDS host/report LINKS paddock_grpc)
paddock_library(host/cli DEPENDS host/client)

add_executable(paddockd daemon/main.cc)
target_link_libraries(paddockd PRIVATE paddock_host_daemon)
target_link_libraries(paddock_host_api PUBLIC libgrpc++_reflection.a paddock_grpc)
# Link statically, so that the package runs on systems whose libstdc++ is older than the compiler's.
target_link_options(paddockd PRIVATE -static-libstdc++ -static-libgcc)

add_executable(paddock cli/main.cc)
target_link_libraries(paddock PRIVATE paddock_host_cli)
if(NOT PADDOCK_SANITIZE)
  target_link_options(paddock PRIVATE -static)
endif()

add_subdirectory(web)
