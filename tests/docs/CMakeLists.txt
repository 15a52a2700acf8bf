add_test(NAME Docs.TutorialCommandsRun
  COMMAND ${PROJECT_SOURCE_DIR}/tests/rig/phones 1
    /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/tutorial_test.py)
set_tests_properties(Docs.TutorialCommandsRun PROPERTIES TIMEOUT 300
  ENVIRONMENT "PADDOCK_BUILD_DIR=${PROJECT_BINARY_DIR};PADDOCK_LIB_DIR=${PADDOCK_LIB_DIR}")
