#include <algorithm>
#include <cmath>

#include "core/json.hpp"
#include "data/layer_table.hpp"
#include "io/importers/profiles.hpp"
#include "io/importers/records.hpp"

namespace archcast::io {
namespace {

constexpr const char* backend = "tflite-gpu";

/// A model's family is the letters that its name starts with.
std::string family_of(const std::string& model) {
  return model.substr(0, lower(model).find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
}

/// The phones that have a column whose key ends so.
Strings phones(const data::Frame& table, const std::string& ending) {
  Strings names;
  for (const std::string& key : table.keys()) {
    if (key.ends_with(ending)) names.push_back(key.substr(0, key.size() - ending.size()));
  }
  if (names.empty()) fail("{}: no column holds the times of a phone's GPU, such as pixel4|gpu|float", table.name());
  return names;
}

std::string milliseconds(const data::Frame& table, std::size_t row, data::Frame::Column column, double factor = 1) {
  return format_number(factor * table.number(row, column) / 1000, 10);
}

graph::Layer parse_feature(const std::string& operation, const std::string& literal) {
  const Json feature = parse_literal(literal);
  const auto size = [&](const char* key) {
    const Json value = feature.is_object() ? feature.value(key, Json()) : Json();
    const long number = parse_integer(value.is_string() ? value.get<std::string>() : value.dump()).value_or(0);
    if (number < 1 || number > 1'000'000) fail("its \"{}\" is not a size", key);
    return static_cast<int>(number);
  };
  static const std::map<std::string, graph::Op> ops{
      {"conv_2d", graph::Op::conv2d},           {"conv_2d_group", graph::Op::conv2d},
      {"depthwise_conv_2d", graph::Op::conv2d}, {"fully_connected", graph::Op::dense},
      {"max_pool_2d", graph::Op::max_pool2d},   {"average_pool_2d", graph::Op::avg_pool2d},
      {"mean", graph::Op::global_pool},         {"concatenation", graph::Op::concat}};
  if (!ops.contains(operation)) fail("unknown operator {}", excerpt(operation));
  graph::Layer layer{
      .op = ops.at(operation), .in_c = size("Input_channel"), .bias = true, .layout = graph::Layout::nhwc};
  layer.out_c = layer.has_weights() || layer.op == graph::Op::concat ? size("Filter") : layer.in_c;
  if (layer.op != graph::Op::dense) layer.in_h = layer.in_w = size("Input_shape");
  if (layer.has_window() || layer.op == graph::Op::concat) layer.kernel = size("Kernel");
  if (layer.op == graph::Op::conv2d) layer.groups = size("Group");
  if (operation == "depthwise_conv_2d") {  // its Filter is the channel multiplier
    layer.out_c = static_cast<int>(std::min(1e8, 1.0 * layer.out_c * layer.in_c));
    layer.groups = layer.in_c;
  }
  if (layer.has_window()) {  // an input that was padded beforehand is given with its padding
    layer.stride = size("Stride");
    if (layer.out_h() != size("Output_shape")) layer.padding = graph::Layer::same;
    if (layer.out_h() != size("Output_shape")) fail("no padding gives its output size {}", size("Output_shape"));
  }
  return data::checked_layer(layer);
}

/// The kernel's name tells what was fused into it, as in "convolution_2d_67_linked_:_hard_swish_68".
graph::Activation fused_activation(const std::string& kernel) {
  for (const auto& [word, activation] : {std::pair(":_hard_swish", graph::Activation::hswish),
                                         {":_relu", graph::Activation::relu},
                                         {":_sigmoid", graph::Activation::sigmoid}}) {
    if (kernel.find(word) != std::string::npos) return activation;
  }
  return graph::Activation::none;
}

}  // namespace

data::Database read_phone_layers(const data::Frame& table, bool skip_broken) {
  Strings headers = data::layer_columns();
  headers.insert(headers.end(), {"network", "position", "family", "hardware", "backend", "latency_ms"});
  data::Database database{.layers = data::Frame(headers, table.name())};
  const Strings names = phones(table, "_gpu_float");
  const std::array columns{table.require("model"), table.require("operation"), table.require("feature")};
  std::map<std::string, int> listed;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    read_record(skip_broken, database, [&] {
      const std::string& model = table.text(row, columns[0]);
      graph::Layer layer =
          with_place([&] { return table.place(row, columns[2]); },
                     [&] { return parse_feature(lower(table.text(row, columns[1])), table.text(row, columns[2])); });
      const std::string position = std::to_string(listed[model]++);
      layer.activation = fused_activation(table.text(row, table.find(names.front() + "_gpu_kernel")));
      for (const std::string& phone : names) {
        Cells cells = data::layer_cells(layer);
        cells.insert(cells.end(), {model, position, family_of(model), phone, backend,
                                   milliseconds(table, row, table.find(phone + "_gpu_float"))});
        database.layers.add_row(std::move(cells), table.line(row));
      }
    });
  }
  return database;
}

data::Database read_phone_networks(const data::Frame& table, bool skip_broken) {
  data::Database database{
      .networks = data::Frame({"network", "family", "hardware", "backend", "latency_ms", "spread_ms"}, table.name())};
  const Strings names = phones(table, "_gpu_float_mean");
  const auto others =
      std::ranges::count_if(table.keys(), [](const std::string& key) { return key.ends_with("_mean"); }) - names.size();
  if (others > 0) database.left_out["timed on a CPU, for which there are no layer rows"] = others * table.rows();
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string& model = table.text(row, table.require("model"));
    for (const std::string& phone : names) {
      read_record(skip_broken, database, [&] {
        database.networks.add_row(
            {model, family_of(model), phone, backend, milliseconds(table, row, table.find(phone + "_gpu_float_mean")),
             milliseconds(table, row, table.find(phone + "_gpu_float_std"), spread_per_deviation)},
            table.line(row));
      });
    }
  }
  return database;
}

}  // namespace archcast::io
