if(PADDOCK_DEVICE_ARCH)
  set(arch ${PADDOCK_DEVICE_ARCH})
else()
  string(REPLACE aarch64 arm64 arch ${CMAKE_SYSTEM_PROCESSOR})
endif()

# A custom command keeps the C++ flags from being passed to the assembler.
add_custom_command(OUTPUT loops.o
  COMMAND ${CMAKE_CXX_COMPILER} -c ${CMAKE_CURRENT_SOURCE_DIR}/${arch}.S -o loops.o
  DEPENDS ${arch}.S function.inc
  VERBATIM)

# The files of the other two architectures compile to nothing, but the lint requires them.
add_library(paddock_kernels STATIC kernels.cc reference.cc arm64.cc armv7.cc x86_64.cc loops.o)
