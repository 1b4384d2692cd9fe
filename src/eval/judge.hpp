#pragma once

#include <vector>

#include "eval/evaluation.hpp"
#include "model/predictor.hpp"

namespace archcast::eval {

/// Gives each output the verdict of its held-out architectures, if it has enough of them. It changes no prediction.
void judge_outputs(model::Predictor& predictor, const std::vector<Evaluation>& evaluations);

}  // namespace archcast::eval
