#pragma once

#include <string>

#include "model/predictor.hpp"

namespace archcast::neural {

/// The bytes of a TorchScript export of the predictor's score model.
std::string script_score_model(const model::Predictor& predictor);

}  // namespace archcast::neural
