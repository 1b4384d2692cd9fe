#pragma once

#include <span>
#include <vector>

#include "data/frame.hpp"
#include "graph/layer.hpp"

namespace archcast::data {

/// The columns that describe a layer, from `op` to `layout`.
const Strings& layer_columns();
/// A layer's cells under those.
Cells layer_cells(const graph::Layer& layer);

/// Reads the layers of a table's rows.
class LayerParser {
 public:
  explicit LayerParser(const Frame& table);
  /// As deployed. Throws a UserError that names the cell, or the row if its shape is impossible.
  graph::Layer operator()(std::size_t row) const;

 private:
  int size(std::size_t row, std::size_t field, int fallback, int least = 1) const;
  std::size_t choice(std::size_t row, std::size_t field, std::span<const std::string_view> names) const;

  const Frame& table_;
  std::vector<Frame::Column> columns_;
};

/// The layer as deployed. Fields that its
/// operator ignores are reset, so that equal layers compare equal. Throws a UserError if it is impossible.
graph::Layer checked_layer(graph::Layer layer);

}  // namespace archcast::data
