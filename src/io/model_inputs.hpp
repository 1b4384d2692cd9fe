#pragma once

#include "core/runner.hpp"
#include "data/frame.hpp"
#include "io/read_options.hpp"

namespace archcast::io {

/// If the table names ONNX files, gives its rows these inputs beside their own. Throws a UserError where the two
/// differ.
void add_model_inputs(data::Frame& table, const ModelInputs& inputs);

/// In a table of variables, the sizes that are given by name fill the columns of those names. With lists of sizes, each
/// row is repeated for each combination.
void add_input_sizes(data::Frame& table, const ModelInputs& inputs, const Strings& variables);

/// Reads the graph of each row that has values or samples, into the table's `graphs`.
void read_graphs_with_values(data::Frame& table, const Runner& runner);

}  // namespace archcast::io
