// Convolutions in int8. Pairs of QuantizeLinear and DequantizeLinear stand around each node, and a runtime joins them
// with it into an integer kernel.

#pragma once

#include "graph/edit/draft.hpp"

namespace archcast::graph::edit {

/// The tensors that need a range: those of the convolutions, and of the nodes between them that have such kernels.
Strings tensors_with_ranges(const Model& model);

/// The value below which the nodes that read the tensor all give zero, or next to it. Minus infinity if there is none.
float least_that_matters(const Model& model, const Wiring& wiring, const std::string& tensor);

/// For each block that is not in float32.
void quantise_convolutions(Draft& draft, const Plan& plan);

}  // namespace archcast::graph::edit
