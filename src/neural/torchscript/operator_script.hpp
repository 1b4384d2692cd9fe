#pragma once

#include "model/predictor.hpp"

namespace archcast::neural {

/// The bytes of a TorchScript export of a predictor's latency in the space `onnx`. TorchScript cannot read an ONNX
/// file, so the export takes the tensors of model::encode_network().
std::string script_operator_model(const model::Predictor& predictor);

}  // namespace archcast::neural
