# The shared library through which the module graph reads and writes ONNX.
file(GLOB files ${PROJECT_SOURCE_DIR}/src/graph/onnx/*.cpp)
add_library(archcast_onnx MODULE ${files})
target_link_libraries(archcast_onnx PRIVATE archcast_graph ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf archcast_warnings)
target_link_options(archcast_onnx PRIVATE LINKER:--as-needed)
target_compile_options(archcast_onnx PRIVATE $<$<CONFIG:Release>:-O2>)
if(ARCHCAST_SANITIZE)
  # Protobuf lays its messages out in another way if it sees the sanitizer or assertions, and its library saw neither.
  target_compile_options(archcast_onnx PRIVATE -fsanitize=fuzzer-no-link -DNDEBUG)
endif()
add_dependencies(archcast archcast_onnx)
add_dependencies(archcast_library archcast_onnx)
