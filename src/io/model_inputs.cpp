#include "io/model_inputs.hpp"

#include "data/variable_columns.hpp"

#include <algorithm>
#include "core/error.hpp"
#include "data/label_spec.hpp"
#include "data/network_rows.hpp"
#include "engine/observing.hpp"
#include "graph/onnx_files.hpp"
#include "io/samples.hpp"

namespace archcast::io {

namespace {

/// `own` with the entries of `given`.
template <typename Map>
Map with_given(Map own, const Map& given, const std::string& place, const char* option) {
  for (const auto& [name, value] : given) {
    if (own.try_emplace(name, value).first->second != value)
      fail("{}: it says something else of {} than {} does; give only one", place,
           name.empty() ? "the input" : excerpt(name), option_name(option));
  }
  return own;
}

void add_shapes(data::Frame& table, const std::string& text) {
  const std::vector<graph::InputShapes> combinations = graph::parse_input_shape_lists(text);
  if (combinations.size() > 1 && table.find(data::latency_label))
    fail("{}: each of its timings is of one size, so {} cannot list several", table.name(), option_name("input-shape"));
  Indices rows;
  Strings cells;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (const graph::InputShapes& given : combinations) {
      rows.push_back(row);
      cells.push_back(graph::format_input_shapes(with_given(data::given_inputs(table, row).shapes, given,
                                                            table.place(row, table.find(data::input_shape_column)),
                                                            "input-shape")));
    }
  }
  if (combinations.size() > 1) table = table.select(rows);
  table.set_column(data::input_shape_column, cells);
}

void add_values(data::Frame& table, const std::string& text) {
  const graph::InputValues given = graph::parse_input_values(text);
  Strings cells;
  for (std::size_t row = 0; row < table.rows(); ++row)
    cells.push_back(
        graph::format_input_values(with_given(data::given_inputs(table, row).values, given,
                                              table.place(row, table.find(space::input_values_column)), "input")));
  table.set_column(space::input_values_column, cells);
}

/// A row that has samples of its own keeps them.
void add_samples(data::Frame& table, const ModelInputs& inputs) {
  for (const auto& [header, text] : {std::pair(space::input_data_column, inputs.samples.string()),
                                     {space::input_mean_column, inputs.mean},
                                     {space::input_std_column, inputs.deviation}}) {
    if (text.empty()) continue;
    if (!table.find(header)) table.set_column(header, {});
    for (std::size_t row = 0; row < table.rows(); ++row) {
      if (table.cell(row, table.find(header)).blank())
        table.set(row, table.require(header),
                  header == space::input_data_column ? data::path_from(table.source(row), inputs.samples) : text);
    }
  }
}

graph::Graph read_with_values(const Path& file, graph::GivenInputs given, const graph::SampleSource& source,
                              const Runner& runner) {
  if (!source.path.empty()) {
    std::vector<graph::DeclaredInput> inputs = graph::read_inputs(file, given.shapes);
    std::erase_if(inputs, [&](const graph::DeclaredInput& input) { return given.values.contains(input.name); });
    given.sample = std::make_shared<graph::Arrays>(Samples(source, inputs).typical_call(runner));
  }
  graph::Graph network = engine::read_observed_graph(file, std::move(given));
  network.samples = source;
  network.samples.path = source.path.lexically_normal();
  return network;
}

}  // namespace

void add_model_inputs(data::Frame& table, const ModelInputs& inputs) {
  if (!data::network_column(table)) return;
  if (!inputs.shapes.empty()) add_shapes(table, inputs.shapes);
  if (!inputs.values.empty()) add_values(table, inputs.values);
  add_samples(table, inputs);
}

void add_input_sizes(data::Frame& table, const ModelInputs& inputs, const Strings& variables) {
  if (inputs.shapes.empty() || variables.empty()) return;
  const std::vector<graph::InputShapes> combinations = graph::parse_input_shape_lists(inputs.shapes);
  Indices rows;
  for (std::size_t row = 0; row < table.rows(); ++row) rows.insert(rows.end(), combinations.size(), row);
  if (combinations.size() > 1) table = table.select(rows);
  for (const auto& [name, shape] : combinations.front()) {
    if (shape.size() != 1)
      fail("{}: {} is one size, and not {}", option_name("input-shape"), excerpt(name), graph::format_shape(shape));
    if (!position(variables, name))
      fail("{}: the space has no size {}{}", option_name("input-shape"), excerpt(name), did_you_mean(name, variables));
    if (data::find_variable(table, name))
      fail("{}: it has a column {}, so leave that out of {}", table.name(), name, option_name("input-shape"));
    Cells sizes;
    for (std::size_t row = 0; row < rows.size(); ++row)
      sizes.emplace_back(combinations[row % combinations.size()].at(name).front());
    table.set_column(name, std::move(sizes));
    table.alias(table.require(name), data::variable_key(name));
  }
}

void read_graphs_with_values(data::Frame& table, const Runner& runner) {
  const auto column = data::network_column(table);
  const auto values = table.find(space::input_values_column);
  const auto samples = table.find(space::input_data_column);
  for (std::size_t row = 0; column && row < table.rows(); ++row) {
    if ((table.cell(row, values).blank() && table.cell(row, samples).blank()) ||
        !graph::names_onnx_file(table.text(row, column)))
      continue;
    const Path file = data::network_path(table, row, *column);
    graph::GraphPtr& graph = table.graphs[{file.string(), data::inputs_key(table, row)}];
    if (!graph)
      graph = std::make_shared<graph::Graph>(
          read_with_values(file, data::given_inputs(table, row), data::sample_source(table, row), runner));
  }
}

}  // namespace archcast::io
