# Links the runner's object files a second time, for Android's loader and C library.
# docs/bionic-runner.md explains the method.

# A stub library gives the executable its DT_NEEDED entry. Imports have no symbol version, so they
# are not bound to a library, and the libc.so stub can define all of them.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS imports.txt)
file(READ imports.txt imports)
string(REGEX REPLACE "#[^\n]*" "" imports "${imports}")
string(REGEX MATCHALL "[^ \n]+" imports "${imports}")
list(REMOVE_DUPLICATES imports)
set(stub_source_c)
foreach(import IN LISTS imports)
  set(type function)
  if(import MATCHES "(.+):data")
    set(import ${CMAKE_MATCH_1})
    set(type object)
  endif()
  string(APPEND stub_source_c
    "asm(\".globl ${import}\\n.type ${import},%${type}\\n${import}: .byte 0\");\n")
endforeach()
foreach(name c m dl)
  file(CONFIGURE OUTPUT stub_${name}.cc CONTENT "${stub_source_${name}}")
  add_library(bionic_stub_${name} SHARED ${CMAKE_CURRENT_BINARY_DIR}/stub_${name}.cc)
  target_link_options(bionic_stub_${name} PRIVATE -nostdlib)
  set_target_properties(bionic_stub_${name} PROPERTIES OUTPUT_NAME ${name})
endforeach()

# The compatibility layer is linked as object files, so that it overrides libstdc++'s definitions.
add_executable(paddock-runner-bionic
  $<TARGET_OBJECTS:paddock_agent_runner_bionic> $<TARGET_OBJECTS:paddock_runner_main>)
target_link_libraries(paddock-runner-bionic PRIVATE paddock_runner
  bionic_stub_c bionic_stub_m bionic_stub_dl)
# Unlike a target's libraries, these follow its transitive dependencies on the command line.
set(CMAKE_CXX_STANDARD_LIBRARIES
  -Wl,--start-group,-Bstatic,-lstdc++,-lgcc_eh,-lgcc,-Bdynamic,--end-group)
target_link_options(paddock-runner-bionic PRIVATE -pie -nostdlib -s
  -Wl,--dynamic-linker=/system/bin/linker64,--eh-frame-hdr,--hash-style=both,--no-as-needed
  -Wl,-z,now,-z,relro,-z,common-page-size=16384
  -Wl,--undefined=__cxa_pure_virtual # It is referenced only weakly.
  -Wl,--export-dynamic-symbol=getrusage)
set(launcher ${CMAKE_CURRENT_SOURCE_DIR}/link_and_check.py)
set_target_properties(paddock-runner-bionic PROPERTIES LINKER_LANGUAGE CXX SKIP_BUILD_RPATH ON
  CXX_LINKER_LAUNCHER "${PADDOCK_PYTHON};-B;${launcher}" LINK_DEPENDS ${launcher})

# The pack has only the runner. The daemon adds a case's libraries and the runner's arguments.
set(pack ${PADDOCK_LIB_DIR}/packs/bionic-${PADDOCK_DEVICE_ARCH})
file(CONFIGURE OUTPUT pack.json CONTENT [[
{"arch": "@PADDOCK_DEVICE_ARCH@", "command": ["./paddock-runner"]}
]])
add_custom_command(OUTPUT ${pack}/pack.json ${pack}/paddock-runner
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:paddock-runner-bionic> ${pack}/paddock-runner
  COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_BINARY_DIR}/pack.json ${pack}/pack.json
  DEPENDS paddock-runner-bionic
  COMMENT "Packing the bionic runner for ${PADDOCK_DEVICE_ARCH}"
  VERBATIM)
add_custom_target(pack-bionic ALL DEPENDS ${pack}/pack.json)
