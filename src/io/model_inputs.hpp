#pragma once

#include "core/runner.hpp"
#include "data/frame.hpp"
#include "io/read_options.hpp"

namespace archcast::io {

/// If the table names ONNX files, gives its rows these inputs beside their own. Throws a UserError where the two
/// differ.
void add_model_inputs(data::Frame& table, const ModelInputs& inputs);

/// Reads the graph of each row that has values or samples, into the table's `graphs`.
void read_graphs_with_values(data::Frame& table, const Runner& runner);

}  // namespace archcast::io
