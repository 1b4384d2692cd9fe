if(NOT ARCHCAST_KIT)
  find_package(GTest REQUIRED)
endif()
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
target_link_libraries(fuzz_targets PRIVATE test_support archcast_api)

sources_in(sources core space data io gp model eval measure search report)
add_executable(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE fuzz_targets test_support archcast_api hwy::hwy GTest::gtest_main)
add_dependencies(unit_tests archcast_onnx)
discover(unit_tests)

# These are a program of their own, so that a GPU node can test the formula kernel without building all the others.
sources_in(sources analysis)
add_executable(formula_tests ${sources})
target_link_libraries(formula_tests PRIVATE test_support archcast_analysis archcast_api hwy::hwy GTest::gtest_main)
discover(formula_tests)

sources_in(sources api)
add_executable(library_tests ${sources})
target_link_libraries(library_tests PRIVATE archcast_library archcast_warnings GTest::gmock GTest::gtest_main)
target_compile_definitions(library_tests PRIVATE ARCHCAST_SOURCE="${PROJECT_SOURCE_DIR}")
discover(library_tests)

sources_in(sources light)
add_executable(light_tests ${sources})
target_link_libraries(light_tests PRIVATE test_support GTest::gtest_main)
add_dependencies(light_tests archcast)
discover(light_tests)

if(ARCHCAST_SANITIZE)
  add_executable(fuzz $<TARGET_OBJECTS:fuzz_targets>)
  target_link_libraries(fuzz PRIVATE -fsanitize=fuzzer test_support archcast_api)
  add_dependencies(fuzz archcast_onnx)
endif()
if(ARCHCAST_LIGHT)
  return()
endif()

sources_in(sources neural)
add_library(tensor_cases OBJECT ${sources})
add_executable(tensor_tests $<TARGET_OBJECTS:tensor_cases>)
add_executable(stand_in_tests $<TARGET_OBJECTS:tensor_cases> stand_in/stand_in_test.cpp)
add_library(stand_in SHARED stand_in/stand_in.cpp)
foreach(target tensor_cases tensor_tests stand_in_tests)
  target_link_libraries(${target} PRIVATE archcast_neural archcast_api hwy::hwy GTest::gmock GTest::gtest_main $<LINK_ONLY:test_support>)
endforeach()
foreach(target tensor_cases stand_in_tests stand_in)
  target_link_libraries(${target} PRIVATE archcast_warnings)
  target_include_directories(${target} PRIVATE . ${PROJECT_SOURCE_DIR}/src)
  archcast_use_torch(${target})
endforeach()
target_link_libraries(stand_in_tests PRIVATE stand_in)
set_target_properties(stand_in PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} DEFINE_SYMBOL "")

sources_in(sources cli)
add_executable(command_tests ${sources})
target_link_libraries(command_tests PRIVATE test_support archcast_eval GTest::gtest_main)
add_dependencies(command_tests archcast)

discover(tensor_tests)
# Commands that these tests start get the device too.
gtest_discover_tests(stand_in_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES TEST_FILTER "*/standin:StandIn.*"
  PROPERTIES TIMEOUT 600 ENVIRONMENT LD_PRELOAD=${PROJECT_BINARY_DIR}/libstand_in.so)
discover(command_tests)

add_executable(front_end python/front_end.cpp)
target_link_libraries(front_end PRIVATE archcast_library archcast_warnings)

# Cross-checks against PyTorch, SciPy, h5py and timm. They fail if the Python in ARCHCAST_PYTHON lacks one of those.
cmake_path(GET CMAKE_MAKE_PROGRAM PARENT_PATH tools)
file(GLOB scripts python/test_*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/python)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  add_test(NAME python.${name} COMMAND sh -c "exec \"\${ARCHCAST_PYTHON:-python3}\" -B \"$0\" -v" ${script})
  set_tests_properties(python.${name} PROPERTIES
    ENVIRONMENT "ARCHCAST_BINARY=${PROJECT_BINARY_DIR}/archcast;ARCHCAST_FRONT_END=$<TARGET_FILE:front_end>;PYTHONPATH=${PROJECT_SOURCE_DIR}/experiments:${PROJECT_BINARY_DIR}/python;CMAKE_COMMAND=${CMAKE_COMMAND};CMAKE_GENERATOR=${CMAKE_GENERATOR};CXX=${CMAKE_CXX_COMPILER}"
    ENVIRONMENT_MODIFICATION PATH=path_list_append:${tools}
    TIMEOUT 1800)
endforeach()
