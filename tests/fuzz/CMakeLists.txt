add_library(paddock_fuzzed STATIC model_parser.cc parsers.cc)
target_link_libraries(paddock_fuzzed PUBLIC paddock_host_jobs paddock_agent_executor paddock_runner)
target_compile_options(paddock_fuzzed PRIVATE -O0)
paddock_test(fuzz_test SOURCES findings_test.cc LIBS paddock_fuzzed)

if(PADDOCK_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer fuzzer.cc)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else() # for clang-tidy
  add_library(fuzzer OBJECT EXCLUDE_FROM_ALL fuzzer.cc)
endif()
target_link_libraries(fuzzer PRIVATE paddock_fuzzed)
