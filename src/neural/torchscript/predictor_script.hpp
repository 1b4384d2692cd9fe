#pragma once

#include <string>

#include "model/predictor.hpp"

namespace archcast::neural {

/// The bytes of a TorchScript export of the predictor's outputs. Each model is traced, and a scripted shell handles
/// strings and optional arguments around the traces.
std::string script_predictor(const model::Predictor& predictor);

}  // namespace archcast::neural
