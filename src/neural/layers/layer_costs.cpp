#include "neural/layers/layer_costs.hpp"

#include <set>

#include "data/layer_table.hpp"
#include "neural/compute.hpp"
#include "neural/nodes.hpp"
#include "neural/stored_tensors.hpp"
#include "neural/torchscript/script.hpp"

namespace archcast::neural {
namespace {

/// Depthwise convolutions are a kind of their own, after the operators.
constexpr std::int64_t kinds = graph::op_names.size() + 1;
/// Where the range of a kind that was never measured starts, which puts any such layer far outside it.
constexpr double never = 1000;

Tensor kind_of(const LayerShapes& layers) {
  return (layers.op + (layers.depthwise * graph::op_names.size())).to(torch::kInt64);
}

Tensor ranged_sizes(const LayerShapes& x) {
  return torch::stack({x.batch, x.in_h, x.in_w, x.in_c, x.out_c, x.kernel, x.stride, x.dilation, x.work}, 1).log();
}

/// Layers of different kinds lie far apart.
Tensor points_of(const LayerShapes& layers) {
  return torch::cat({ranged_sizes(layers), (3 * kind_of(layers)).unsqueeze(1).to(torch::kFloat64)}, 1)
      .to(torch::kFloat32);
}

Tensor keys_of(const LayerShapes& layers, const Tensor& output) { return layers.key() + (output * 0x9E3779B97F); }

Tensor pick(const Tensor& by_output, const Tensor& output) { return by_output.index_select(0, output).squeeze(0); }

Tensor range_of(const std::vector<graph::Layer>& layers) {
  const LayerShapes shapes(layer_tensor(layers));
  const Tensor sizes = ranged_sizes(shapes);
  const Tensor index = kind_of(shapes).unsqueeze(1).expand_as(sizes);
  const Tensor start = sizes.new_full({kinds, sizes.size(1)}, never);
  return torch::stack({start.scatter_reduce(0, index, sizes, "amin"), (-start).scatter_reduce(0, index, sizes, "amax")},
                      1);
}

/// The value that a field has in all the layers with weights, or -1 if they differ.
template <typename Field>
double only_value(const std::vector<graph::Layer>& layers, Field graph::Layer::* field) {
  std::set<int> values;
  for (const graph::Layer& layer : layers) {
    if (layer.has_weights()) values.insert(static_cast<int>(layer.*field));
  }
  return values.size() == 1 ? *values.begin() : -1;
}

/// The layer network that these tensors are of.
LayerNetwork network_like(const io::TensorMap& tensors) {
  model::LayerOptions options{
      .members = 0, .width = static_cast<int>(io::tensor_named(tensors, "member0_0_weight").shape.at(0)), .depth = 0};
  while (tensors.contains(fmt::format("member{}_0_weight", options.members))) ++options.members;
  while (tensors.contains(fmt::format("member0_{}_weight", options.depth + 1))) ++options.depth;
  const RandomScope random(torch::kCPU);  // Building a network draws its first weights.
  LayerNetwork network(options, io::tensor_named(tensors, "grows").values<float>());
  restore_module(*network, tensors);
  return network;
}

}  // namespace

Tensor anchors_of(const std::vector<graph::Layer>& trained, std::size_t count) {
  std::vector<graph::Layer> evenly;
  for (std::size_t at = 0; at < count; ++at) evenly.push_back(trained[at * trained.size() / count]);
  return points_of(LayerShapes(layer_tensor(evenly)));
}

Tensor remoteness(const LayerShapes& layers, const Tensor& anchors) {
  const Tensor points = points_of(layers).to(torch::kFloat64);
  const Tensor others = anchors.to(torch::kFloat64);
  const Tensor squares =
      torch::addmm(others.square().sum(1), points, others.t(), 1, -2).amin(1) + points.square().sum(1);
  constexpr double least_distance = 0.1;  // Even a layer that differs only in its activation has some error.
  return (squares.clamp(1e-12, 9).sqrt() + least_distance).sqrt();
}

LayerCosts::LayerCosts(const io::TensorMap& tensors)
    : network_(register_module("net", network_like(io::tensors_below(tensors, "net_")))) {
  const auto keep = [&](const char* name) {
    return register_buffer(name, from_stored(io::tensor_named(tensors, name)));
  };
  keys_ = keep("keys");
  values_ = keep("values");
  ranges_ = keep("ranges");
  spreads_ = keep("spreads");
  offsets_ = keep("offsets");
  settings_ = keep("settings");
  block_slots_ = keep("block_slots");
  if (tensors.contains("anchors")) anchors_ = keep("anchors");
  if (tensors.contains("batches")) batches_ = keep("batches");
  if (!tensors.contains("incidence")) return;
  choice_layers_ = keep("menu_layers");
  choice_strides_ = keep("menu_strides");
  incidence_ = keep("incidence");
  if (tensors.contains("factors")) factors_ = keep("factors");
  block_resolutions_ = keep("block_sides");
  block_changes_ = keep("block_changes");
}

double LayerCosts::unseen_error(std::int64_t output) const {
  const Tensor unseen = spreads_[output][0];
  return (unseen[field::high] - unseen[field::low]).item<double>() / 2;
}

LayerCosts::LayerCosts(LayerNetwork network, const std::vector<Knowledge>& outputs, const space::Space& space)
    : network_(register_module("net", std::move(network))) {
  network_->to(torch::kCPU);
  // The largest key ends the list, so that every search lands on an entry.
  Tensors keys{to_tensor(std::vector{std::numeric_limits<std::int64_t>::max()})};
  std::vector<double> values{0};
  Tensors ranges;
  Tensors anchors;
  std::vector<double> spreads;
  std::vector<double> offsets;
  std::vector<double> settings;
  for (const Knowledge& output : outputs) {
    keys.push_back(keys_of(LayerShapes(layer_tensor(output.measured)), torch::tensor(std::ssize(ranges))));
    values.insert(values.end(), output.values.begin(), output.values.end());
    ranges.push_back(range_of(output.covered));
    anchors.push_back(output.anchors);
    spreads.insert(spreads.end(), {0, output.unseen.low, output.unseen.high, 0, output.seen.low, output.seen.high});
    offsets.push_back(output.offset);
    settings.insert(settings.end(), {only_value(output.covered, &graph::Layer::layout),
                                     only_value(output.covered, &graph::Layer::bias)});
  }
  const auto [sorted, order] = torch::cat(keys).sort();
  keys_ = register_buffer("keys", sorted);
  values_ = register_buffer("values", to_tensor(values).index_select(0, order));
  ranges_ = register_buffer("ranges", torch::stack(ranges));
  anchors_ = register_buffer("anchors", torch::stack(anchors));
  spreads_ = register_buffer("spreads", to_tensor(spreads, {-1, 2, 3}));
  offsets_ = register_buffer("offsets", to_tensor(offsets));
  settings_ = register_buffer("settings", to_tensor(settings, {-1, 2}));
  block_slots_ = register_buffer("block_slots", torch::zeros({std::ssize(outputs)}, torch::kInt64));
  if (!space.has_layers()) return;
  std::vector<double> batches;
  batches.reserve(outputs.size());
  for (const Knowledge& output : outputs) batches.push_back(output.batch);
  batches_ = register_buffer("batches", to_tensor(batches));
  if (space.shape().shared_arcs) add_choice_layers(space, outputs);
}

void LayerCosts::add_choice_layers(const space::Space& space, const std::vector<Knowledge>& outputs) {
  const space::ChoiceLayers choices(space);
  const auto layers =
      choices.layers(space.has_resolution() ? space::probe_resolution : space.shape().fixed_resolution, 1);
  const auto products = space::choice_products(space);
  if (!products.empty()) factors_ = register_buffer("factors", product_factors(products, space));
  const std::size_t rows = 1 + (products.empty() ? space.nodes() * space.operations() : products.size());
  std::vector<float> incidence(rows * layers.size());
  for (const auto& block : choices.blocks()) {
    for (const int layer : block.layers) ++incidence[(block.row * layers.size()) + layer];
  }

  choice_layers_ = register_buffer("menu_layers", layer_tensor(layers));
  choice_strides_ = register_buffer("menu_strides", to_tensor(choices.strides(), {-1, 1}).to(torch::kFloat64));
  incidence_ = register_buffer("incidence", to_tensor(incidence, {-1, std::ssize(layers)}));
  add_blocks(space, choices, outputs);
}

/// Measured blocks are few, so what they change is worked out here for each resolution, and not looked up in the
/// export.
void LayerCosts::add_blocks(const space::Space& space, const space::ChoiceLayers& choices,
                            const std::vector<Knowledge>& outputs) {
  const std::vector<int> sampled = space.resolutions();
  std::set<int> sides(sampled.begin(), sampled.end());
  for (const Knowledge& output : outputs) {
    for (const auto& block : output.blocks) sides.insert(block.first.first);
  }
  sides.erase(0);
  Tensors slots{torch::zeros({std::ssize(sides), incidence_.size(0) * term::size}, torch::kFloat64)};
  for (std::int64_t index = 0; index < outputs.size(); ++index) {
    const Knowledge& output = outputs[index];
    if (output.blocks.empty()) continue;
    block_slots_[index] = std::ssize(slots);
    auto* change = slots.emplace_back(torch::zeros_like(slots.front())).data_ptr<double>();
    for (const int side : sides) {
      const auto layers = choices.layers(side, output.batch);
      const auto predicted = to_vector(terms(layer_tensor(layers), torch::tensor({index})));
      for (const auto& block : choices.blocks()) {
        std::vector<graph::Layer> members;
        members.reserve(block.layers.size());
        for (const int layer : block.layers) members.push_back(layers[layer]);
        auto measured = output.blocks.find({side, members});
        if (measured == output.blocks.end()) measured = output.blocks.find({0, members});
        if (measured == output.blocks.end()) continue;
        change[(block.row * term::size) + term::time] += measured->second;
        for (const int layer : block.layers) {
          for (const int at : {term::time, term::unseen_time, term::outside})
            change[(block.row * term::size) + at] -= predicted[(layer * term::size) + at];
        }
      }
      change += slots.front().size(1);
    }
  }
  block_resolutions_ = register_buffer("block_sides", to_tensor(std::vector<double>(sides.begin(), sides.end())));
  block_changes_ = register_buffer("block_changes", torch::stack(slots).to(torch::kFloat32));
}

Tensor LayerCosts::cost(const Tensor& layers, const Tensor& output) {
  LayerShapes shapes(layers);
  const Tensor only_layout = pick(settings_, output).select(0, 0);
  const Tensor only_bias = pick(settings_, output).select(0, 1);
  shapes.layout = torch::where(only_layout < 0, shapes.layout, only_layout);
  shapes.bias = torch::where((only_bias < 0) | (shapes.weights == 0), shapes.bias, only_bias);
  const Tensor predicted =
      network_(network_->prepare(shapes)).mean(0).index_select(1, output).squeeze(1).to(torch::kFloat64);
  const Tensor key = keys_of(shapes, output);
  const Tensor at = torch::searchsorted(keys_, key);
  const Tensor seen = keys_.index_select(0, at) == key;

  const Tensor range = pick(ranges_, output).index_select(0, kind_of(shapes));
  const Tensor least = range.select(1, 0);
  const Tensor most = range.select(1, 1);
  const Tensor sizes = ranged_sizes(shapes);
  const Tensor outside = torch::maximum(least - sizes, sizes - most).amax(1).clamp_min(0);
  const Tensor ones = torch::ones_like(outside);
  const Tensor remote =
      anchors_.defined() ? torch::where(seen, ones, remoteness(shapes, pick(anchors_, output))) : ones;
  const Tensor spread = pick(spreads_, output).index_select(0, seen.to(torch::kInt64)) *
                        (remote * (1 + outside.clamp_max(3))).unsqueeze(1);
  const Tensor values =
      (torch::where(seen, values_.index_select(0, at), predicted).unsqueeze(1) + spread).clamp(-60, 60).exp();
  // A profile with no element-wise layer of some kind is of a runtime that fuses it into the layer before.
  const Tensor elementwise = shapes.is(graph::Op::add) | shapes.is(graph::Op::mul) | shapes.is(graph::Op::activation) |
                             shapes.is(graph::Op::batch_norm);
  const Tensor counted = ~(elementwise & (outside > never / 2));
  return torch::cat({(values - pick(offsets_, output)).clamp_min(0) * counted.unsqueeze(1),
                     (outside * counted).unsqueeze(1), seen.unsqueeze(1), remote.unsqueeze(1)},
                    1);
}

Tensor LayerCosts::terms(const Tensor& layers, const Tensor& output) {
  const LayerShapes shapes(layers);
  const auto costs = cost(layers, output).unbind(1);
  const Tensor& time = costs[field::value];
  const Tensor counted = time.sign();
  const Tensor pointwise = shapes.is(graph::Op::conv2d) & (shapes.kernel == 1);
  return torch::stack({time, counted, counted * shapes.outputs, shapes.macs, time * shapes.depthwise, time * pointwise,
                       time * (1 - costs[measured_column]) * costs[remoteness_column],
                       (costs[outside_column] - 1e-6).clamp_min(0).sign()},
                      1);
}

Tensor LayerCosts::chosen_rows(const Tensor& nodes) const { return table_inputs(nodes.to(torch::kFloat64), factors_); }

Tensor LayerCosts::cost_table(const Tensor& resolution, const Tensor& output) {
  auto columns = choice_layers_.unbind(1);
  const auto column = [&](const char* name) -> Tensor& { return columns[*position(data::layer_columns(), name)]; };
  const Tensor strides = choice_strides_.flatten();
  column("batch") = column("batch") * pick(batches_, output);
  for (const char* side : {"in_h", "in_w"})
    column(side) = torch::where(strides > 0, (resolution / strides.clamp_min(1)).ceil(), column(side));
  const Tensor layers = torch::stack(columns, 1);

  const Tensor changes = (block_resolutions_ == resolution)
                             .to(torch::kFloat32)
                             .matmul(pick(block_changes_, block_slots_.index_select(0, output)));
  return incidence_.to(torch::kFloat64).matmul(terms(layers, output)) + changes.view({-1, term::size});
}

}  // namespace archcast::neural
