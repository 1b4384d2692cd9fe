#include "data/layer_table.hpp"

#include <map>

#include "core/error.hpp"
#include "data/label_spec.hpp"

namespace archcast::data {
namespace {

enum Field : std::uint8_t {
  op,
  batch,
  in_h,
  in_w,
  in_c,
  out_c,
  kernel,
  stride,
  padding,
  groups,
  dilation,
  bias,
  activation,
  dtype,
  layout
};

std::string usual_spelling(const std::string& cell) {
  static const std::map<std::string, std::string> spellings{{"conv", "conv2d"},
                                                            {"depthwise_conv2d", "conv2d"},
                                                            {"dilated_conv2d", "conv2d"},
                                                            {"linear", "dense"},
                                                            {"fully_connected", "dense"},
                                                            {"maxpool2d", "max_pool2d"},
                                                            {"avgpool2d", "avg_pool2d"},
                                                            {"h_swish", "hswish"},
                                                            {"hard_swish", "hswish"},
                                                            {"hardswish", "hswish"},
                                                            {"h_sigmoid", "hsigmoid"},
                                                            {"hard_sigmoid", "hsigmoid"},
                                                            {"hardsigmoid", "hsigmoid"},
                                                            {"silu", "swish"},
                                                            {"fp32", "float32"},
                                                            {"fp16", "float16"},
                                                            {"bf16", "bfloat16"},
                                                            {"false", "0"},
                                                            {"no", "0"},
                                                            {"0_0", "0"},
                                                            {"true", "1"},
                                                            {"yes", "1"},
                                                            {"1_0", "1"}};
  const std::string key = column_key(cell);
  const auto found = spellings.find(key);
  return found == spellings.end() ? key : found->second;
}

template <typename Enum, std::size_t Size>
std::string spelling_of(Enum value, const std::array<std::string_view, Size>& names) {
  return std::string(names[static_cast<std::size_t>(value)]);
}

}  // namespace

const Strings& layer_columns() {
  static const Strings columns{"op",      "batch",  "in_h",     "in_w", "in_c",       "out_c", "kernel", "stride",
                               "padding", "groups", "dilation", "bias", "activation", "dtype", "layout"};
  return columns;
}

Cells layer_cells(const graph::Layer& layer) {
  Cells cells{spelling_of(layer.op, graph::op_names)};
  for (const int value : {layer.batch, layer.in_h, layer.in_w, layer.in_c, layer.out_c, layer.kernel, layer.stride,
                          layer.padding, layer.groups, layer.dilation, static_cast<int>(layer.bias)}) {
    cells.emplace_back(value);
  }
  cells[padding] = layer.padding > 0 ? std::to_string(layer.padding) : (layer.padding == 0 ? "valid" : "same");
  cells.insert(cells.end(),
               {spelling_of(layer.activation, graph::activation_names), spelling_of(layer.dtype, graph::dtype_names),
                spelling_of(layer.layout, graph::layout_names)});
  return cells;
}

graph::Layer checked_layer(graph::Layer layer) {
  if (!layer.has_window()) {
    layer.stride = 1;
    layer.padding = 0;
    if (layer.op != graph::Op::concat && layer.op != graph::Op::lrn) layer.kernel = 1;
  }
  if (!layer.has_window() || !layer.has_weights()) layer.groups = layer.dilation = 1;
  for (const int size : {layer.batch, layer.in_h, layer.in_w, layer.in_c, layer.out_c, layer.kernel, layer.stride,
                         layer.groups, layer.dilation}) {
    if (size < 1) fail("a size of {} is impossible", size);
  }
  if (1.0 * layer.kernel * layer.dilation + (1.0 * std::max(layer.in_h, layer.in_w) * layer.stride) > 1e9)
    fail("its window is impossibly large");
  layer.check();
  return layer.deployed();
}

LayerParser::LayerParser(const Frame& table) : table_(table) {
  for (const auto& name : layer_columns()) columns_.push_back(table.find(name));
  if (table.empty()) return;
  for (const Field field : {op, in_c}) table.require(layer_columns()[field]);
}

int LayerParser::size(std::size_t row, std::size_t field, int fallback, int least) const {
  const std::string& cell = table_.text(row, columns_[field]);
  if (cell.empty() && fallback >= least) return fallback;
  if (cell.empty()) fail("{}: this layer needs its {}", table_.place(row), layer_columns()[field]);
  const auto value = parse_integer(cell);
  if (value && *value >= least && *value <= 100'000'000) return static_cast<int>(*value);
  fail("{}: {} is not {}a whole number from {}", table_.place(row, columns_[field]), excerpt(cell),
       field == padding ? "same, valid or " : "", least);
}

std::size_t LayerParser::choice(std::size_t row, std::size_t field, std::span<const std::string_view> names) const {
  const std::string& cell = table_.text(row, columns_[field]);
  if (cell.empty() && field != op) return 0;
  const auto found = std::ranges::find(names, usual_spelling(cell));
  if (found != names.end()) return found - names.begin();
  fail("{}: unknown {} {}; use {}", table_.place(row, columns_[field]),
       field == op ? "operator" : layer_columns()[field], excerpt(cell), listing({names.begin(), names.end()}));
}

graph::Layer LayerParser::operator()(std::size_t row) const {
  constexpr std::array<std::string_view, 2> truth{"0", "1"};
  graph::Layer layer{static_cast<graph::Op>(choice(row, op, graph::op_names)), size(row, batch, 1)};
  const bool window = layer.has_window();
  const bool depthwise = column_key(table_.text(row, columns_[op])) == "depthwise_conv2d";
  layer.in_h = size(row, in_h, window ? 0 : 1);
  layer.in_w = size(row, in_w, layer.in_h);
  layer.in_c = size(row, in_c, 0);
  layer.out_c = size(row, out_c, (layer.has_weights() && !depthwise) || layer.op == graph::Op::concat ? 0 : layer.in_c);
  layer.kernel = window ? size(row, kernel, 0) : std::max(1, size(row, kernel, 1, 0));
  if (window) {
    const std::string pad = lower(table_.text(row, columns_[padding]));
    layer.stride = size(row, stride, 1);
    layer.padding = pad == "same" ? graph::Layer::same : (pad == "valid" ? 0 : size(row, padding, 0, 0));
    layer.groups = size(row, groups, depthwise ? layer.in_c : 1);
    layer.dilation = size(row, dilation, 1);
  }
  layer.bias = choice(row, bias, truth) == 1;
  layer.activation = static_cast<graph::Activation>(choice(row, activation, graph::activation_names));
  layer.dtype = static_cast<graph::Dtype>(choice(row, dtype, graph::dtype_names));
  layer.layout = static_cast<graph::Layout>(choice(row, layout, graph::layout_names));
  return with_place([&] { return table_.place(row); }, [&] { return checked_layer(layer); });
}

}  // namespace archcast::data
