# The module neural, and the shared library through which the program and the installed library load it.
include(cmake/torch.cmake)

archcast_module(neural TORCH USES eval measure search PRIVATE hwy::hwy ${CMAKE_DL_LIBS})

set(kernels src/neural/kernels/cpu_kernels.cpp src/neural/kernels/lane_transformer.cpp)
archcast_simd_sources(${kernels})
set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS "-O3;-ffp-contract=fast;-fno-strict-aliasing")
set_source_files_properties(src/neural/kernels/fast_ops.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# at::parallel_for is inline, and runs on one thread unless its caller is compiled with OpenMP.
find_package(OpenMP REQUIRED COMPONENTS CXX)
set_source_files_properties(src/neural/kernels/work_sharing.cpp PROPERTIES COMPILE_FLAGS ${OpenMP_CXX_FLAGS} SKIP_PRECOMPILE_HEADERS ON)
target_link_libraries(archcast_neural PRIVATE ${OpenMP_CXX_LIBRARIES})

# src/neural/ranks/gloo_declarations.hpp says why these are empty.
foreach(header algorithm common/error context rendezvous/store transport/device)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty_headers/gloo/${header}.h CONTENT "")
endforeach()
set_source_files_properties(src/neural/ranks/ranks.cpp PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/empty_headers)

if(TARGET torch_cuda) # The language is then enabled.
  set_source_files_properties(src/analysis/formula/evaluator.cpp src/neural/replay.cpp PROPERTIES COMPILE_DEFINITIONS ARCHCAST_CUDA)
  target_sources(archcast_analysis PRIVATE src/analysis/formula/cuda_evaluator.cu)
  target_compile_features(archcast_analysis PRIVATE cuda_std_20)
  if(NOT ARCHCAST_KIT)
    set_target_properties(archcast_analysis PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
  endif()
endif()

# All of its code comes from the static library, by way of the one symbol that it exports.
add_library(archcast_backend MODULE ${PROJECT_BINARY_DIR}/pch.cpp)
target_link_libraries(archcast_backend PRIVATE archcast_neural)
target_link_options(archcast_backend PRIVATE LINKER:--undefined=archcast_backend LINKER:--no-undefined)
set_target_properties(archcast_backend PROPERTIES OUTPUT_NAME archcast_neural)
add_dependencies(archcast archcast_backend)
add_dependencies(archcast_library archcast_backend)
