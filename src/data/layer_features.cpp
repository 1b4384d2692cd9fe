#include "data/layer_features.hpp"

#include <fmt/format.h>

namespace archcast::data {

std::vector<NamedValue> describe_layer(const graph::Layer& layer, bool with_costs) {
  std::vector<NamedValue> values;
  const auto add = [&](const char* name, double value) { values.push_back({name, value}); };
  add("batch", layer.batch);
  add("in_h", layer.in_h);
  add("in_w", layer.in_w);
  add("in_c", layer.in_c);
  add("out_c", layer.out_c);
  add("kernel", layer.kernel);
  add("stride", layer.stride);
  add("padding", layer.padding == graph::Layer::same ? layer.dilation * (layer.kernel - 1) / 2.0 : layer.padding);
  add("groups", layer.groups);
  add("dilation", layer.dilation);
  add("bias", layer.bias ? 1 : 0);
  if (!with_costs) return values;
  constexpr std::array<int, graph::dtype_names.size()> element_bytes{4, 2, 2, 1, 1, 2, 4, 8};
  add("out_h", layer.out_h());
  add("out_w", layer.out_w());
  add("macs", layer.macs());
  add("bytes_in", layer.inputs() * element_bytes[static_cast<int>(layer.dtype)]);
  add("bytes_out", layer.outputs() * element_bytes[static_cast<int>(layer.dtype)]);
  add("weights", layer.weights());
  return values;
}

std::vector<NamedValue> layer_flags(const graph::Layer& layer) {
  std::vector<NamedValue> values;
  const auto add = [&](const auto& names, auto own) {
    for (std::size_t at = 0; at < names.size(); ++at)
      values.push_back({fmt::format("is_{}", names[at]), at == static_cast<std::size_t>(own) ? 1.0 : 0.0});
  };
  add(graph::activation_names, layer.activation);
  add(graph::dtype_names, layer.dtype);
  add(graph::layout_names, layer.layout);
  return values;
}

std::string workload_of(const graph::Layer& layer) {
  if (layer.depthwise()) return "depthwise_conv2d";
  return layer.op == graph::Op::conv2d && layer.dilation > 1 ? "dilated_conv2d"
                                                             : std::string(graph::op_names[static_cast<int>(layer.op)]);
}

std::string layer_title(const graph::Layer& layer) {
  return fmt::format("{} {}×{}×{}×{}→{}{}", workload_of(layer), layer.batch, layer.in_h, layer.in_w, layer.in_c,
                     layer.out_c, layer.has_window() ? fmt::format(" k{} s{}", layer.kernel, layer.stride) : "");
}

}  // namespace archcast::data
