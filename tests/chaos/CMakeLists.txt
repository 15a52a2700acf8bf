# For a long run, see "The chaos test" in docs/development.md.
add_test(NAME Chaos.AShortSetOfFaults
  COMMAND ${PROJECT_SOURCE_DIR}/tests/rig/phones phone+disk=64m,phone+disk=64m
    ${CMAKE_CURRENT_SOURCE_DIR}/chaos.py ${PROJECT_BINARY_DIR} --faults 24)
set_tests_properties(Chaos.AShortSetOfFaults PROPERTIES TIMEOUT 300
  ENVIRONMENT PADDOCK_LIB_DIR=${PADDOCK_LIB_DIR})
