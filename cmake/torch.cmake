# Code that calls LibTorch spends its time inside it, so it is compiled for build speed.
add_library(archcast_torch INTERFACE)
target_link_libraries(archcast_torch INTERFACE torch fmt::fmt nlohmann_json::nlohmann_json Boost::headers Eigen3::Eigen)
target_compile_options(archcast_torch INTERFACE $<$<CONFIG:Release>:-O1>)
if(EXISTS ${TORCH_INSTALL_PREFIX}/include/fmt AND EXISTS ${TORCH_INSTALL_PREFIX}/__init__.py)
  # PyTorch's wheel brings its own fmt headers, whose version need not match the library that we link.
  target_compile_definitions(archcast_torch INTERFACE FMT_HEADER_ONLY)
endif()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/pch.cpp CONTENT "")
add_library(archcast_pch OBJECT ${PROJECT_BINARY_DIR}/pch.cpp)
target_link_libraries(archcast_pch PRIVATE archcast_torch archcast_warnings)
target_precompile_headers(archcast_pch PRIVATE ${PROJECT_SOURCE_DIR}/src/neural/torch.hpp)
target_compile_options(archcast_pch PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)

# Links TARGET to LibTorch, with the shared precompiled header.
function(archcast_use_torch target)
  target_link_libraries(${target} PRIVATE archcast_torch)
  target_precompile_headers(${target} REUSE_FROM archcast_pch)
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
endfunction()
