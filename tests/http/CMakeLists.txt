# These tests use /usr/bin/python3, which has Debian's Selenium and jsonschema packages.
foreach(name IN ITEMS api browser verdict)
  add_test(NAME Http.${name}
    COMMAND ${PROJECT_SOURCE_DIR}/tests/rig/phones 2 /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(Http.${name} PROPERTIES TIMEOUT 300
    ENVIRONMENT "PADDOCK_BUILD_DIR=${PROJECT_BINARY_DIR};PADDOCK_LIB_DIR=${PADDOCK_LIB_DIR}")
endforeach()
