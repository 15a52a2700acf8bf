# Agent builds use protobuf-lite, which saves 1 MB, and omit the Farm service.
set(messages device case probe result agent compare perfetto)
set(services agent)
if(PADDOCK_DEVICE_ARCH)
  set(flavour lite:)
else()
  list(APPEND messages job lab views farm model)
  list(APPEND services farm)
endif()

find_program(PROTOC protoc REQUIRED)
find_program(GRPC_PLUGIN grpc_cpp_plugin REQUIRED)
foreach(name IN LISTS messages)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set(outputs ${stem}.pb.cc ${stem}.pb.h)
  set(grpc_flags)
  list(APPEND message_sources ${stem}.pb.cc)
  if(name IN_LIST services)
    list(APPEND outputs ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
    list(APPEND service_sources ${stem}.grpc.pb.cc)
    set(grpc_flags --grpc_out=${PROJECT_BINARY_DIR} --plugin=protoc-gen-grpc=${GRPC_PLUGIN})
  endif()
  add_custom_command(OUTPUT ${outputs} DEPENDS ${name}.proto
    COMMAND ${PROTOC} -I ${PROJECT_SOURCE_DIR} --cpp_out=${flavour}${PROJECT_BINARY_DIR} ${grpc_flags}
      ${CMAKE_CURRENT_SOURCE_DIR}/${name}.proto)
endforeach()

add_custom_target(generated_code DEPENDS ${message_sources})

add_library(paddock_proto STATIC ${message_sources})
if(NOT PADDOCK_DEVICE_ARCH) # Full protobuf's generated files have conflicting static names.
  set_target_properties(paddock_proto PROPERTIES UNITY_BUILD OFF)
endif()
# This file has its own package, and is independent of the others.
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/perfetto.pb.cc
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(paddock_proto SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(paddock_proto PUBLIC libraries)

add_library(paddock_grpc STATIC ${service_sources})
target_link_libraries(paddock_grpc PUBLIC paddock_proto)

if(PADDOCK_DEVICE_ARCH) # The agent has a size limit.
  target_compile_options(paddock_proto PRIVATE -Os)
  target_compile_options(paddock_grpc PRIVATE -Os)
endif()
