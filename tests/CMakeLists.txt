find_package(GTest REQUIRED)
include(GoogleTest)

# Sets OUT to the sources in the folders, and configures again when a file is added to one.
function(sources_in out)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB files ${ARGN})
  set(${out} ${files} PARENT_SCOPE)
endfunction()

sources_in(sources support)
add_library(test_support STATIC ${sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC archcast_io archcast_warnings GTest::gmock)
target_compile_options(test_support PUBLIC -O0)
target_compile_definitions(test_support PRIVATE ARCHCAST_SOURCE="${PROJECT_SOURCE_DIR}"
                                        PUBLIC ARCHCAST_BINARY="${PROJECT_BINARY_DIR}/archcast")

function(discover tests)
  gtest_discover_tests(${tests} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
endfunction()

# With no fuzzer linked in, its targets only replay tests/fuzz/corpus.
add_library(fuzz_targets OBJECT fuzz/targets.cpp)
target_link_libraries(fuzz_targets PRIVATE test_support)

sources_in(sources core space data io stats formula report)
add_executable(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE fuzz_targets test_support archcast_formula archcast_report GTest::gtest_main)
discover(unit_tests)

if(ARCHCAST_SANITIZE)
  add_executable(fuzz $<TARGET_OBJECTS:fuzz_targets>)
  target_link_libraries(fuzz PRIVATE -fsanitize=fuzzer test_support)
  return()
endif()

sources_in(sources nn search train)
add_executable(tensor_tests ${sources})
target_link_libraries(tensor_tests PRIVATE archcast_jobs hwy::hwy GTest::gmock GTest::gtest_main $<LINK_ONLY:test_support> archcast_warnings)
target_include_directories(tensor_tests PRIVATE .)
archcast_use_torch(tensor_tests)

sources_in(sources cli)
add_executable(command_tests ${sources})
target_link_libraries(command_tests PRIVATE test_support archcast_stats GTest::gtest_main)
add_dependencies(command_tests archcast)

discover(tensor_tests)
discover(command_tests)

# Cross-checks against PyTorch, SciPy, h5py and timm. They skip if the Python in ARCHCAST_PYTHON lacks those.
cmake_path(GET CMAKE_MAKE_PROGRAM PARENT_PATH tools)
file(GLOB scripts python/test_*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/python)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  add_test(NAME python.${name} COMMAND sh -c "exec \"\${ARCHCAST_PYTHON:-python3}\" -B \"$0\" -v" ${script})
  set_tests_properties(python.${name} PROPERTIES
    ENVIRONMENT "ARCHCAST_BINARY=${PROJECT_BINARY_DIR}/archcast;PYTHONPATH=${PROJECT_SOURCE_DIR}/experiments;CMAKE_COMMAND=${CMAKE_COMMAND};CMAKE_GENERATOR=${CMAKE_GENERATOR};CXX=${CMAKE_CXX_COMPILER}"
    ENVIRONMENT_MODIFICATION PATH=path_list_append:${tools}
    SKIP_REGULAR_EXPRESSION "ModuleNotFoundError" TIMEOUT 1800)
endforeach()
