// The columns that say what a row's ONNX model is called with.
#pragma once

#include "data/frame.hpp"
#include "space/variable.hpp"

namespace archcast::data {

using space::input_shape_column;
using space::model_input_columns;

/// Equal for rows that call a model in the same way.
std::string inputs_key(const Frame& table, std::size_t row);

/// The row's shapes and values. Throws a UserError that names a bad cell.
graph::GivenInputs given_inputs(const Frame& table, std::size_t row);
/// Its path starts from the file that the row came from.
graph::SampleSource sample_source(const Frame& table, std::size_t row);

/// Drops those of the columns after `first` that are blank in every row.
void drop_blank_input_columns(Frame& table, std::size_t first);

/// The means or deviations of an image's channels, each `above` that number.
std::vector<double> parse_channel_values(const std::string& text, double above);

}  // namespace archcast::data
