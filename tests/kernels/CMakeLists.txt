paddock_test(kernels_test
  SOURCES checks.cc kernels_test.cc
  LIBS paddock_test_process paddock_common_case paddock_kernels)

set(kernels ${PROJECT_SOURCE_DIR}/agent/probe/kernels)
function(kernel_checker arch)
  set(sources ${CMAKE_CURRENT_SOURCE_DIR}/checker.cc ${CMAKE_CURRENT_SOURCE_DIR}/checks.cc
    ${kernels}/kernels.cc ${kernels}/reference.cc ${kernels}/${arch}.cc ${kernels}/${arch}.S)
  add_custom_command(OUTPUT checker-${arch}
    COMMAND ${PADDOCK_COMPILER_${arch}} -std=c++23 -O2 -Wno-psabi -static -I${PROJECT_SOURCE_DIR} ${sources}
      -o checker-${arch}
    DEPENDS ${sources} checks.h ${kernels}.h ${kernels}/loops.h ${kernels}/reference.h
      ${kernels}/function.inc
    VERBATIM)
  target_sources(kernels_test PRIVATE checker-${arch})
endfunction()
kernel_checker(x86_64)
kernel_checker(arm64)
kernel_checker(armv7)

# This target puts the checker in the compile database.
add_library(checker_sources OBJECT EXCLUDE_FROM_ALL checker.cc)

add_test(NAME ModelledKernels.Arm64LoopsReachThePublishedPeaks
  COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/model_throughput.py)
