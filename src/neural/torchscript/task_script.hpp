#pragma once

#include "model/predictor.hpp"
#include "neural/torch.hpp"

namespace archcast::neural {

/// Defines `task_code(task, task_name, task_features)`, which gives [batch or 1, code], or None if they name no task.
/// `class_codes` is undefined unless tasks have images. The module's `network` must then encode those.
void define_tasks(torch::jit::Module& module, const model::Predictor& predictor, const Tensor& class_codes);

}  // namespace archcast::neural
