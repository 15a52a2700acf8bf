# Not registered with CTest: `./dev test --kernel` runs it.
add_executable(kernel_test
  ../e2e/harness/farm.cc
  guest.cc
  kernel_test.cc)
target_link_libraries(kernel_test PRIVATE paddock_test_support paddock_test_process)
target_compile_options(kernel_test PRIVATE -O0)
set_target_properties(kernel_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# `prepare` compiles this for the guest. This target puts it in the compile database.
add_library(guest_sources OBJECT EXCLUDE_FROM_ALL start_adbd.cc)
