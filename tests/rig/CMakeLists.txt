# `prepare` compiles these for each device image. This target puts them in the compile database.
add_library(rig_sources OBJECT EXCLUDE_FROM_ALL init.cc launch.cc properties.cc)
set_target_properties(rig_sources PROPERTIES UNITY_BUILD OFF)

# The real traced_probes loads this library by name, in place of Android's power and health HALs.
add_library(power_hal SHARED power_hal.cc)
target_compile_options(power_hal PRIVATE -fno-sanitize=all)
target_link_options(power_hal PRIVATE -fno-sanitize=all)
set_target_properties(power_hal PROPERTIES OUTPUT_NAME perfetto_android_internal
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/power-hal)
