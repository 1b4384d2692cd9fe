#include <map>
#include <span>

#include "core/error.hpp"
#include "space/ofa/ofa.hpp"

namespace archcast::space::ofa {

std::vector<graph::Layer> parse_block(std::string_view key) {
  const auto parts = split(key, '-');
  std::map<std::string, std::vector<int>> fields;
  for (const auto part : std::span(parts).subspan(1)) {
    const auto colon = part.find(':');
    for (const auto text : split(part.substr(colon + 1), 'x')) {
      const long value = parse_integer(text).value_or(-1);
      if (value < 0 || value > 100'000) fail("{} in the block's key is not name:number", excerpt(part));
      fields[lower(part.substr(0, colon))].push_back(static_cast<int>(value));
    }
  }
  const auto field = [&](const char* name, int least = 1) {
    if (!fields.contains(name) || fields[name].back() < least)
      fail("the block {} has no valid \"{}\"", excerpt(key), name);
    return fields[name].back();
  };
  const int channels = field("input");
  const int width = field("output");
  const auto& input = fields["input"];
  if (input.size() != 3 || input[0] != input[1] || input[0] < 1)
    fail("the block {} needs a square input, such as 7x7x160", excerpt(key));

  graph::LayerGraph graph(input[0], channels);
  const std::string kind = lower(parts.front());
  if (kind == "expanded_conv") {
    add_block(graph, graph::LayerGraph::image,
              {field("expand"), width, field("kernel"), field("stride"),
               field("hs", 0) != 0 ? graph::Activation::hswish : graph::Activation::relu, field("se", 0) != 0,
               field("idskip", 0) != 0});
  } else if (kind == "conv") {
    graph.conv_bn(graph::LayerGraph::image, width, 3, 2, graph::Activation::hswish);
  } else if (kind == "conv_1" || kind == "conv_2") {
    graph.append({.out_c = width, .batch_norm = kind == "conv_1", .activation = graph::Activation::hswish},
                 {graph::LayerGraph::image});
  } else if (kind == "avgpool2d") {
    graph.apply(graph::Op::global_pool, {graph::LayerGraph::image});
  } else if (kind == "logits") {
    graph.append({.op = graph::Op::dense, .out_c = width, .bias = true}, {graph::LayerGraph::image});
  } else {
    fail("unknown kind of block {}; use Conv, expanded_conv, Conv_1, AvgPool2D, Conv_2 or Logits",
         excerpt(parts.front()));
  }
  return graph::deployed_layers(graph, 1);
}

std::vector<WeightNames> checkpoint_names(const graph::LayerGraph& graph) {
  const auto plain = [](const std::string& name) { return WeightNames{name + ".conv", name + ".bn"}; };
  const std::array shared{
      plain("first_conv"),         plain("blocks.0.conv.depth_conv"),     plain("blocks.0.conv.point_linear"),
      plain("final_expand_layer"), WeightNames{"feature_mix_layer.conv"}, WeightNames{"classifier.linear"}};
  std::vector<WeightNames> names;
  std::size_t next_shared = 0;
  for (const auto& [layer, inputs, slot, stage, block] : graph.layers()) {
    const std::string prefix = fmt::format("blocks.{}.conv.", slot + 1);
    const auto elastic = [&](const std::string& part) {
      return WeightNames{prefix + part + ".conv.conv", prefix + part + ".bn.bn",
                         layer.depthwise() ? prefix + part + ".conv" : ""};
    };
    if (!layer.has_weights()) {
      names.emplace_back();
    } else if (slot < 0) {
      names.push_back(shared.at(next_shared++));
    } else if (layer.bias) {
      names.push_back(
          {prefix + "depth_conv.se.fc." + (layer.activation == graph::Activation::relu ? "reduce" : "expand")});
    } else if (layer.depthwise()) {
      names.push_back(elastic("depth_conv"));
    } else {
      names.push_back(elastic(layer.activation == graph::Activation::none ? "point_linear" : "inverted_bottleneck"));
    }
  }
  return names;
}

}  // namespace archcast::space::ofa
