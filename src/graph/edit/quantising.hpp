#pragma once

#include "graph/edit/draft.hpp"

namespace archcast::graph::edit {

/// Writes each layer into the model at its block's precision, in the form that ONNX Runtime runs fastest. Dense layers
/// in int8 scale their inputs anew in each call, and convolutions are in QDQ form.
void set_precisions(Draft& draft, const Plan& plan);

}  // namespace archcast::graph::edit
