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
  auto& input = fields["input"];
  if (input.size() == 1) input = {1, 1, channels};
  if (input.size() != 3 || input[0] != input[1] || input[0] < 1)
    fail("the block {} needs a square input, such as 7x7x160", excerpt(key));

  graph::GraphBuilder graph(input[0], channels);
  const std::string kind = lower(parts.front());
  if (kind == "mbconv") {
    // NSGANetV2 gives the expansion as a ratio, and leaves the activation to follow from the stage.
    constexpr int widest_with_relu = 48;
    add_block(graph, graph::PlacedLayer::image,
              {round8(1.0 * channels * std::min(field("expand"), 100)), width, field("kernel"), field("stride"),
               width > widest_with_relu ? graph::Activation::hswish : graph::Activation::relu, field("se", 0) != 0,
               field("idskip", 0) != 0});
  } else if (kind == "final_expand_layer") {
    const int expanded = graph.conv_bn(graph::PlacedLayer::image, width, 1, 1, graph::Activation::hswish);
    if (fields["output"].front() != input[0]) graph.apply(graph::Op::global_pool, {expanded});
  } else if (kind == "expanded_conv") {
    add_block(graph, graph::PlacedLayer::image,
              {field("expand"), width, field("kernel"), field("stride"),
               field("hs", 0) != 0 ? graph::Activation::hswish : graph::Activation::relu, field("se", 0) != 0,
               field("idskip", 0) != 0});
  } else if (kind == "conv" || kind == "first_conv") {
    graph.conv_bn(graph::PlacedLayer::image, width, 3, 2, graph::Activation::hswish);
  } else if (kind == "conv_1" || kind == "conv_2" || kind == "feature_mix_layer") {
    graph.append({.out_c = width, .batch_norm = kind == "conv_1", .activation = graph::Activation::hswish},
                 {graph::PlacedLayer::image});
  } else if (kind == "avgpool2d") {
    graph.apply(graph::Op::global_pool, {graph::PlacedLayer::image});
  } else if (kind == "logits" || kind == "classifier") {
    graph.append({.op = graph::Op::dense, .out_c = width, .bias = true}, {graph::PlacedLayer::image});
  } else {
    fail("unknown kind of block {}; use Conv, expanded_conv, Conv_1, AvgPool2D, Conv_2 or Logits",
         excerpt(parts.front()));
  }
  return graph::deployed_layers(std::move(graph).finish(), 1);
}

std::string format_block(std::span<const graph::Layer> layers) {
  const graph::Layer& first = layers.front();
  const graph::Layer& last = layers.back();
  const std::string input = fmt::format("input:{0}x{0}x{1}", first.in_h, first.in_c);
  if (first.op == graph::Op::dense) return fmt::format("Logits-{}-output:{}", input, last.out_c);
  const std::string shapes = fmt::format("{0}-output:{1}x{1}x{2}", input, last.out_h(), last.out_c);
  if (first.op == graph::Op::global_pool) return "AvgPool2D-" + shapes;
  const auto depthwise = std::ranges::find_if(layers, &graph::Layer::depthwise);
  if (depthwise == layers.end())
    return (first.kernel > 1 ? "Conv-" : (first.batch_norm ? "Conv_1-" : "Conv_2-")) + shapes;
  return fmt::format("expanded_conv-{}-expand:{}-kernel:{}-stride:{}-idskip:{:d}-se:{:d}-hs:{:d}", shapes,
                     depthwise->in_c, depthwise->kernel, depthwise->stride, last.op == graph::Op::add,
                     std::ranges::count(layers, graph::Op::mul, &graph::Layer::op) > 0,
                     depthwise->activation == graph::Activation::hswish);
}

Strings block_keys(const graph::Graph& graph) {
  std::map<int, std::vector<graph::Layer>> blocks;
  for (const graph::PlacedLayer& placed : graph.layers) blocks[placed.block].push_back(placed.layer);
  Strings keys;
  for (const auto& [block, layers] : blocks) keys.push_back(format_block(layers));
  return keys;
}

std::set<std::string> all_block_keys(const Space& space, int resolution) {
  std::set<std::string> keys;
  for (const std::int16_t op : op_range(0, space.operations())) {
    for (std::string& key : block_keys(space.build_graph(space.at_resolution(Choices(slots, op), resolution))))
      keys.insert(std::move(key));
  }
  return keys;
}

std::vector<WeightNames> checkpoint_names(const graph::Graph& graph, bool proxyless) {
  const auto plain = [](const std::string& name) { return WeightNames{name + ".conv", name + ".bn"}; };
  std::vector shared{plain("first_conv"), plain("blocks.0.conv.depth_conv"), plain("blocks.0.conv.point_linear")};
  if (!proxyless) shared.push_back(plain("final_expand_layer"));
  shared.insert(shared.end(), {plain("feature_mix_layer"), WeightNames{"classifier.linear"}});
  std::vector<WeightNames> names;
  std::size_t next_shared = 0;
  for (const auto& [layer, inputs, slot, stage, block, zeroed] : graph.layers) {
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
