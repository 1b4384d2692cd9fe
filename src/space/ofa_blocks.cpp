#include <map>
#include <span>

#include "core/error.hpp"
#include "space/ofa.hpp"

namespace archcast::ofa {

std::vector<Layer> parse_block(std::string_view key) {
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

  LayerGraph graph(input[0], channels);
  const std::string kind = lower(parts.front());
  if (kind == "expanded_conv") {
    add_block(
        graph, LayerGraph::image,
        {field("expand"), width, field("kernel"), field("stride"),
         field("hs", 0) != 0 ? Activation::hswish : Activation::relu, field("se", 0) != 0, field("idskip", 0) != 0});
  } else if (kind == "conv") {
    graph.conv_bn(LayerGraph::image, width, 3, 2, Activation::hswish);
  } else if (kind == "conv_1" || kind == "conv_2") {
    graph.append({.out_c = width, .batch_norm = kind == "conv_1", .activation = Activation::hswish},
                 {LayerGraph::image});
  } else if (kind == "avgpool2d") {
    graph.apply(Op::global_pool, {LayerGraph::image});
  } else if (kind == "logits") {
    graph.append({.op = Op::dense, .out_c = width, .bias = true}, {LayerGraph::image});
  } else {
    fail("unknown kind of block {}; use Conv, expanded_conv, Conv_1, AvgPool2D, Conv_2 or Logits",
         excerpt(parts.front()));
  }
  return deployed_layers(graph, 1);
}

}  // namespace archcast::ofa
