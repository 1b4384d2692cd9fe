#include "data/operator_table.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "data/label_spec.hpp"
#include "data/layer_table.hpp"

namespace archcast::data {
namespace {

std::string format_shapes(const std::vector<graph::Shape>& shapes) {
  Strings parts;
  std::ranges::transform(shapes, std::back_inserter(parts), graph::format_shape);
  return join(parts, " ");
}

std::vector<graph::Shape> parse_shapes(const std::string& text) {
  std::vector<graph::Shape> shapes;
  std::ranges::transform(words(text), std::back_inserter(shapes), graph::parse_shape);
  return shapes;
}

}  // namespace

const Strings& kernel_columns() {
  static const Strings columns{"name", "operator", "inputs", "outputs", "element_type", "kernel", "stride"};
  return columns;
}

Strings kernel_cells(const graph::Kernel& kernel) {
  return {kernel.name,
          kernel.type,
          format_shapes(kernel.inputs),
          format_shapes(kernel.outputs),
          kernel.element_type.name(),
          kernel.window.empty() ? "" : graph::format_shape(kernel.window),
          kernel.stride == 0 ? "" : std::to_string(kernel.stride)};
}

std::vector<graph::Kernel> parse_kernels(const Frame& table) {
  std::vector<graph::Kernel> kernels;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const auto read = [&](const char* header, const auto& parse) {
      const auto column = table.find(header);
      return with_place([&] { return table.place(row, column); }, [&] { return parse(table.text(row, column)); });
    };
    const auto optional_shape = [](const std::string& text) {
      return text.empty() ? graph::Shape() : graph::parse_shape(text);
    };
    const graph::Shape stride = read("stride", optional_shape);
    kernels.push_back({table.text(row, table.find("name")), table.text(row, table.require("operator")),
                       read("inputs", parse_shapes), read("outputs", parse_shapes),
                       read("element_type", graph::ElementType::named), read("kernel", optional_shape),
                       stride.empty() ? 0 : stride.front()});
    if (const double time = table.number(row, table.find(latency_label)); time < 0 || time > 1e30)
      fail("{}: {} is no possible time", table.place(row, table.find(latency_label)), time);
  }
  return kernels;
}

Frame layers_among(const Frame& operators) {
  const std::vector<graph::Kernel> kernels = parse_kernels(operators);
  Indices rows;
  std::vector<Cells> columns(layer_columns().size());
  for (std::size_t row = 0; row < kernels.size(); ++row) {
    const std::optional<graph::Layer> layer = graph::layer_of(kernels[row]);
    if (!layer || operators.number(row, operators.find(latency_label)) == 0) continue;
    rows.push_back(row);
    const Cells cells = layer_cells(*layer);
    for (std::size_t column = 0; column < cells.size(); ++column) columns[column].push_back(cells[column]);
  }
  Frame layers = operators.select(rows);
  for (std::size_t column = 0; column < columns.size(); ++column)
    layers.set_column(layer_columns()[column], std::move(columns[column]));
  return layers;
}

}  // namespace archcast::data
