cmake_minimum_required(VERSION 3.25)
project(archcast VERSION 0.1.0 LANGUAGES C CXX)

option(ARCHCAST_TESTS "Build the tests and benchmarks" ON)
option(ARCHCAST_LIGHT "Leave out the module neural, and with it LibTorch" OFF)
option(ARCHCAST_SANITIZE "Make the light build under ASan and UBSan, with a fuzzer. It takes Clang" OFF)
option(ARCHCAST_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Headers take most of the compiler's time, so sources are compiled in batches. File-local names must differ in a module.
option(CMAKE_UNITY_BUILD "Compile sources in batches" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12 CACHE STRING "")
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
# For programs too: they share a precompiled header with the modules of the shared library.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fPIC> $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fPIC>)

if(ARCHCAST_SANITIZE)
  set(ARCHCAST_LIGHT ON)
  add_compile_options(-O1 -gline-tables-only -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/dependencies.cmake)
include(cmake/modules.cmake)

# A module may use only those above it.
archcast_module(core PUBLIC fmt::fmt nlohmann_json::nlohmann_json PRIVATE ${CMAKE_DL_LIBS} Iconv::Iconv ICU::i18n ICU::uc Threads::Threads)
archcast_module(graph USES core PUBLIC Boost::headers)
archcast_module(space USES graph)
archcast_module(data USES space)
archcast_module(io USES data PRIVATE CURL::libcurl HighFive::HighFive OpenSSL::Crypto PNG::PNG turbojpeg::turbojpeg zip::zip yaml-cpp::yaml-cpp ZLIB::ZLIB)
archcast_module(gp USES io PUBLIC Eigen3::Eigen PRIVATE hwy::hwy)
archcast_module(model USES gp)
archcast_module(eval USES model)
archcast_module(measure USES io)
archcast_module(search USES model)
archcast_module(report USES eval PRIVATE zip::zip)
archcast_module(analysis USES eval PRIVATE hwy::hwy svm::svm xgboost::xgboost)
# The API sees the interface of neural, and loads its code only when that is needed.
archcast_module(api USES analysis measure report search SEES neural EXCEPT library.cpp)
archcast_module(cli USES api PRIVATE CLI11::CLI11 indicators::indicators spdlog::spdlog)

set_source_files_properties(src/core/version.cpp PROPERTIES COMPILE_DEFINITIONS ARCHCAST_VERSION="${PROJECT_VERSION}")
# conda's HDF5 passes on a definition that needs optimisation.
target_compile_options(archcast_io PRIVATE $<$<CONFIG:None,Debug>:-U_FORTIFY_SOURCE>)
archcast_simd_sources(src/analysis/formula/simd_evaluator.cpp src/gp/simd.cpp)
set_property(SOURCE src/gp/simd.cpp APPEND PROPERTY COMPILE_OPTIONS -O3)
# These spend their time in the modules that they call.
foreach(module api cli)
  target_compile_options(archcast_${module} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
if(ARCHCAST_SANITIZE)
  foreach(module core graph space data io)
    target_compile_options(archcast_${module} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
endif()

add_executable(archcast src/main.cpp)
target_link_libraries(archcast PRIVATE archcast_cli archcast_warnings)

add_library(archcast_library SHARED src/api/library.cpp)
target_link_libraries(archcast_library PRIVATE archcast_api archcast_warnings)
target_include_directories(archcast_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(archcast_library PUBLIC cxx_std_17)
# conda's linker does not follow a library's own run path to those that it needs.
cmake_path(GET zip_LIBRARY PARENT_PATH dependencies)
target_link_options(archcast_library INTERFACE LINKER:-rpath-link,${dependencies})
set_target_properties(archcast_library PROPERTIES OUTPUT_NAME archcast EXPORT_NAME archcast SOVERSION 1)

if(NOT ARCHCAST_LIGHT)
  include(cmake/neural.cmake)
endif()
include(cmake/install.cmake)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
foreach(folder configs datasets models) # the program finds these from any working directory
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/share/${folder} SYMBOLIC)
endforeach()

if(ARCHCAST_TESTS)
  enable_testing()
  add_subdirectory(tests)
  if(NOT ARCHCAST_LIGHT)
    add_executable(archcast_bench ${PROJECT_SOURCE_DIR}/experiments/bench.cpp)
    target_link_libraries(archcast_bench PRIVATE archcast_neural archcast_api archcast_warnings)
    archcast_use_torch(archcast_bench)
  endif()
  add_executable(example_predict examples/predict/predict.cpp)
  target_link_libraries(example_predict PRIVATE archcast_library archcast_warnings)
endif()
