cmake_minimum_required(VERSION 3.25)
project(archcast VERSION 0.1.0 LANGUAGES C CXX)

option(ARCHCAST_TESTS "Build the tests and benchmarks" ON)
option(ARCHCAST_SANITIZE "Build only what needs no LibTorch, under ASan and UBSan, with a fuzzer. It takes Clang" OFF)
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
  add_compile_options(-O1 -gline-tables-only -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/dependencies.cmake)
include(cmake/modules.cmake)

# A module may use only those above it.
archcast_module(core PUBLIC fmt::fmt nlohmann_json::nlohmann_json PRIVATE ${CMAKE_DL_LIBS} Iconv::Iconv indicators::indicators spdlog::spdlog Threads::Threads)
archcast_module(space USES core PUBLIC Boost::headers)
archcast_module(data USES space)
archcast_module(io USES data PRIVATE CURL::libcurl HighFive::HighFive OpenSSL::Crypto PNG::PNG turbojpeg::turbojpeg zip::zip yaml-cpp::yaml-cpp)
archcast_module(stats USES core PRIVATE Eigen3::Eigen Boost::headers svm::svm xgboost::xgboost)
archcast_module(formula USES core PRIVATE Eigen3::Eigen hwy::hwy)
archcast_module(report USES stats PRIVATE zip::zip)
set_source_files_properties(src/core/version.cpp PROPERTIES COMPILE_DEFINITIONS ARCHCAST_VERSION="${PROJECT_VERSION}")
# conda's HDF5 passes on a definition that needs optimisation.
target_compile_options(archcast_io PRIVATE $<$<CONFIG:None,Debug>:-U_FORTIFY_SOURCE>)
# Vectors whose size is unknown when compiling have no operators. Highway's other targets here would only add build time.
set_source_files_properties(src/formula/simd_evaluator.cpp src/nn/lane_process.cpp src/nn/lane_transformer.cpp PROPERTIES
  COMPILE_DEFINITIONS "HWY_DISABLED_TARGETS=(HWY_ALL_SVE|HWY_RVV|HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2)")

if(ARCHCAST_SANITIZE)
  foreach(module core space data io)
    target_compile_options(archcast_${module} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  enable_testing()
  add_subdirectory(tests)
  return()
endif()

include(cmake/torch.cmake)
archcast_module(nn TORCH USES data PRIVATE hwy::hwy)
archcast_module(train TORCH USES io nn stats)
archcast_module(measure TORCH USES train)
archcast_module(search TORCH USES nn)
archcast_module(jobs USES formula measure report search)
archcast_module(cli USES jobs PRIVATE CLI11::CLI11)

# GCC 14 mistakes the placeholders in its own AVX-512 header for uninitialised values.
set_source_files_properties(src/nn/cpu_kernels.cpp PROPERTIES COMPILE_OPTIONS "-O3;-ffp-contract=fast;-Wno-uninitialized")
set_source_files_properties(src/nn/lane_process.cpp src/nn/lane_transformer.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-ffp-contract=fast;-fno-strict-aliasing")
set_source_files_properties(src/nn/cpu_kernels.cpp src/nn/lane_process.cpp src/nn/lane_transformer.cpp PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON)
if(TARGET torch_cuda) # LibTorch's package has enabled the language
  set_source_files_properties(src/formula/evaluator.cpp src/nn/replay.cpp PROPERTIES COMPILE_DEFINITIONS ARCHCAST_CUDA)
  target_sources(archcast_formula PRIVATE src/formula/cuda_evaluator.cu)
  target_compile_features(archcast_formula PRIVATE cuda_std_20)
  set_target_properties(archcast_formula PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
endif()
# These spend their time in the modules that they call.
target_compile_options(archcast_jobs PRIVATE $<$<CONFIG:Release>:-O1>)
target_compile_options(archcast_cli PRIVATE $<$<CONFIG:Release>:-O0>)
# at::parallel_for is inline, and runs on one thread unless its caller is compiled with OpenMP.
find_package(OpenMP REQUIRED COMPONENTS CXX)
set_source_files_properties(src/nn/fast_ops.cpp PROPERTIES COMPILE_FLAGS ${OpenMP_CXX_FLAGS} SKIP_PRECOMPILE_HEADERS ON)
target_link_libraries(archcast_nn PRIVATE ${OpenMP_CXX_LIBRARIES})

add_executable(archcast src/main.cpp)
target_link_libraries(archcast PRIVATE archcast_cli archcast_warnings)

add_library(archcast_library SHARED src/api/model.cpp)
target_link_libraries(archcast_library PRIVATE archcast_jobs archcast_warnings)
target_include_directories(archcast_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(archcast_library PUBLIC cxx_std_17)
# conda's linker does not follow a library's own run path to those that it needs.
cmake_path(GET zip_LIBRARY PARENT_PATH dependencies)
target_link_options(archcast_library INTERFACE LINKER:-rpath-link,${dependencies}:${TORCH_INSTALL_PREFIX}/lib)
set_target_properties(archcast_library PROPERTIES OUTPUT_NAME archcast EXPORT_NAME archcast SOVERSION 1)

include(cmake/install.cmake)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
foreach(folder configs datasets models) # the program finds these from any working directory
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/share/${folder} SYMBOLIC)
endforeach()

if(ARCHCAST_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_executable(archcast_bench ${PROJECT_SOURCE_DIR}/experiments/bench.cpp)
  target_link_libraries(archcast_bench PRIVATE archcast_jobs archcast_warnings)
  archcast_use_torch(archcast_bench)
  add_executable(example_predict examples/predict/predict.cpp)
  target_link_libraries(example_predict PRIVATE archcast_library archcast_warnings)
endif()
