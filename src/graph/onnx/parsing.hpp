// From an ONNX file to its protobuf message.
#pragma once

#include <onnx/onnx_pb.h>

#include "core/files.hpp"

namespace archcast::graph {

/// The whole model.
onnx::ModelProto parse_model(const Path& file);

/// The model without the values of its large tensors, which are not even read. So time and memory hardly grow with its
/// weights. It lives in the arena.
onnx::ModelProto& parse_model_without_weights(const Path& file, google::protobuf::Arena& arena);

}  // namespace archcast::graph
