// Between ONNX's messages and a model that can be changed.

#pragma once

#include "graph/edit/model.hpp"
#include "graph/onnx_files.hpp"

namespace archcast::graph {

/// load_model().
edit::Model read_editable(const Path& file);
/// save_model().
void write_editable(const edit::Model& model, const Path& file, WeightPlace place);
/// describe_model().
Graph describe_editable(const edit::Model& model, const GivenInputs& given);

}  // namespace archcast::graph
