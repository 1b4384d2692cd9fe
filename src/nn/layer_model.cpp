#include "nn/layer_model.hpp"

#include <set>

namespace archcast {
namespace {

/// Depthwise convolutions are a kind of their own, after the operators.
constexpr std::int64_t kinds = op_names.size() + 1;
/// Where the range of a kind that was never measured starts, which puts any such layer far outside it.
constexpr double never = 1000;

Tensor kind_of(const LayerShapes& layers) {
  return (layers.op + (layers.depthwise * op_names.size())).to(torch::kInt64);
}

Tensor ranged_sizes(const LayerShapes& x) {
  return torch::stack({x.batch, x.in_h, x.in_w, x.in_c, x.out_c, x.kernel, x.stride, x.dilation, x.work}, 1).log();
}

Tensor keys_of(const LayerShapes& layers, const Tensor& output) { return layers.key() + (output * 0x9E3779B97F); }

Tensor pick(const Tensor& by_output, const Tensor& output) { return by_output.index_select(0, output).squeeze(0); }

Tensor range_of(const std::vector<Layer>& layers) {
  const LayerShapes shapes(layer_tensor(layers));
  const Tensor sizes = ranged_sizes(shapes);
  const Tensor index = kind_of(shapes).unsqueeze(1).expand_as(sizes);
  const Tensor start = sizes.new_full({kinds, sizes.size(1)}, never);
  return torch::stack({start.scatter_reduce(0, index, sizes, "amin"), (-start).scatter_reduce(0, index, sizes, "amax")},
                      1);
}

/// The value that a field has in all the layers with weights, or -1 if they differ.
template <typename Field>
double only_value(const std::vector<Layer>& layers, Field Layer::* field) {
  std::set<int> values;
  for (const Layer& layer : layers) {
    if (layer.has_weights()) values.insert(static_cast<int>(layer.*field));
  }
  return values.size() == 1 ? *values.begin() : -1;
}

constexpr const char* glue_source = R"(
def _index(self, output: int) -> Tensor:
    return self.block_slots.new_full([1], output)

def cost(self, layers: Tensor, output: int) -> Tensor:
    return self._cost(layers.to(self.values), self._index(output))

def network(self, layers: Tensor, output: int) -> Tensor:
    return self._total(self._terms(layers.to(self.values), self._index(output)).sum([0], True), output)
)";

constexpr const char* menu_source = R"(
def architectures(self, nodes: Tensor, sides: Tensor, output: int) -> Tensor:
    chosen = torch.constant_pad_nd(nodes.flatten(1).to(self.values), [0, 1], 1)
    distinct, which = torch._unique(sides.to(self.values), True, True)
    menus = [self._menu(distinct[at:at + 1], self._index(output)) for at in range(distinct.size(0))]
    terms = torch.matmul(chosen, torch.cat(menus, 1)).reshape([chosen.size(0), len(menus), -1])
    return self._total(terms[torch.arange(chosen.size(0), device=which.device), which], output)
)";

}  // namespace

LayerModelImpl::LayerModelImpl(LayerNetwork network, const std::vector<Knowledge>& outputs, const Space& space)
    : network_(register_module("net", std::move(network))) {
  network_->to(torch::kCPU);
  // The largest key ends the list, so that every search lands on an entry.
  Tensors keys{to_tensor(std::vector{std::numeric_limits<std::int64_t>::max()})};
  std::vector<double> values{0};
  Tensors ranges;
  std::vector<double> spreads;
  std::vector<double> offsets;
  std::vector<double> settings;
  for (const Knowledge& output : outputs) {
    keys.push_back(keys_of(LayerShapes(layer_tensor(output.measured)), torch::tensor(std::ssize(ranges))));
    values.insert(values.end(), output.values.begin(), output.values.end());
    ranges.push_back(range_of(output.covered));
    spreads.insert(spreads.end(), {0, output.unseen.low, output.unseen.high, 0, output.seen.low, output.seen.high});
    offsets.push_back(output.offset);
    settings.insert(settings.end(),
                    {only_value(output.covered, &Layer::layout), only_value(output.covered, &Layer::bias)});
  }
  const auto [sorted, order] = torch::cat(keys).sort();
  keys_ = register_buffer("keys", sorted);
  values_ = register_buffer("values", to_tensor(values).index_select(0, order));
  ranges_ = register_buffer("ranges", torch::stack(ranges));
  spreads_ = register_buffer("spreads", to_tensor(spreads, {-1, 2, 3}));
  offsets_ = register_buffer("offsets", to_tensor(offsets));
  settings_ = register_buffer("settings", to_tensor(settings, {-1, 2}));
  block_slots_ = register_buffer("block_slots", torch::zeros({std::ssize(outputs)}, torch::kInt64));
  if (space.has_layers()) add_menu(space, outputs);
}

void LayerModelImpl::add_menu(const Space& space, const std::vector<Knowledge>& outputs) {
  const LayerMenu menu(space);
  const auto layers = menu.layers(space.has_resolution() ? probe_resolution : space.shape().default_resolution, 1);
  std::vector<float> incidence(((space.nodes() * space.operations()) + 1) * layers.size());
  for (const auto& block : menu.blocks()) {
    for (const int layer : block.layers) ++incidence[(block.row * layers.size()) + layer];
  }
  std::vector<double> batches;
  batches.reserve(outputs.size());
  for (const Knowledge& output : outputs) batches.push_back(output.batch);
  batches_ = register_buffer("batches", to_tensor(batches));
  menu_layers_ = register_buffer("menu_layers", layer_tensor(layers));
  menu_strides_ = register_buffer("menu_strides", to_tensor(menu.strides(), {-1, 1}).to(torch::kFloat64));
  incidence_ = register_buffer("incidence", to_tensor(incidence, {-1, std::ssize(layers)}));
  add_blocks(space, menu, outputs);
}

/// Measured blocks are few, so what they change is worked out here for each resolution, and not looked up in the
/// export.
void LayerModelImpl::add_blocks(const Space& space, const LayerMenu& menu, const std::vector<Knowledge>& outputs) {
  std::set<int> sides(space.shape().resolutions.begin(), space.shape().resolutions.end());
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
      const auto layers = menu.layers(side, output.batch);
      const auto predicted = to_vector(terms(layer_tensor(layers), torch::tensor({index})));
      for (const auto& block : menu.blocks()) {
        std::vector<Layer> members;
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
  block_sides_ = register_buffer("block_sides", to_tensor(std::vector<double>(sides.begin(), sides.end())));
  block_changes_ = register_buffer("block_changes", torch::stack(slots).to(torch::kFloat32));
}

Tensor LayerModelImpl::cost(const Tensor& layers, const Tensor& output) {
  LayerShapes shapes(layers);
  const auto settings = pick(settings_, output).unbind(0);
  shapes.layout = torch::where(settings[0] < 0, shapes.layout, settings[0]);
  shapes.bias = torch::where((settings[1] < 0) | (shapes.weights == 0), shapes.bias, settings[1]);
  const Tensor predicted =
      network_(network_->prepare(shapes)).mean(0).index_select(1, output).squeeze(1).to(torch::kFloat64);
  const Tensor key = keys_of(shapes, output);
  const Tensor at = torch::searchsorted(keys_, key);
  const Tensor seen = keys_.index_select(0, at) == key;

  const auto range = pick(ranges_, output).index_select(0, kind_of(shapes)).unbind(1);
  const Tensor sizes = ranged_sizes(shapes);
  const Tensor outside = torch::maximum(range[0] - sizes, sizes - range[1]).amax(1).clamp_min(0);
  const Tensor spread =
      pick(spreads_, output).index_select(0, seen.to(torch::kInt64)) * (1 + outside.clamp_max(3)).unsqueeze(1);
  const Tensor values =
      (torch::where(seen, values_.index_select(0, at), predicted).unsqueeze(1) + spread).clamp(-60, 60).exp();
  // A profile with no element-wise layer of some kind is of a runtime that fuses it into the layer before.
  const Tensor elementwise =
      shapes.is(Op::add) | shapes.is(Op::mul) | shapes.is(Op::activation) | shapes.is(Op::batch_norm);
  const Tensor counted = ~(elementwise & (outside > never / 2));
  return torch::cat({(values - pick(offsets_, output)).clamp_min(0) * counted.unsqueeze(1),
                     (outside * counted).unsqueeze(1), seen.unsqueeze(1)},
                    1);
}

Tensor LayerModelImpl::terms(const Tensor& layers, const Tensor& output) {
  const LayerShapes shapes(layers);
  const auto costs = cost(layers, output).unbind(1);
  const Tensor& time = costs[0];
  const Tensor counted = time.sign();
  const Tensor pointwise = shapes.is(Op::conv2d) & (shapes.kernel == 1);
  return torch::stack({time, counted, counted * shapes.outputs, shapes.macs, time * shapes.depthwise, time * pointwise,
                       time * (1 - costs[4]), (costs[3] - 1e-6).clamp_min(0).sign()},
                      1);
}

Tensor LayerModelImpl::menu(const Tensor& side, const Tensor& output) {
  const auto parts = menu_layers_.split_with_sizes({1, 1, 2, 11}, 1);
  const Tensor sides = torch::where(menu_strides_ > 0, (side / menu_strides_.clamp_min(1)).ceil(), parts[2]);
  const Tensor layers = torch::cat({parts[0], parts[1] * pick(batches_, output), sides, parts[3]}, 1);
  const Tensor changes =
      (block_sides_ == side).to(torch::kFloat32).matmul(pick(block_changes_, block_slots_.index_select(0, output)));
  return incidence_.to(torch::kFloat64).matmul(terms(layers, output)) + changes.view({-1, term::size});
}

NetworkTotal::NetworkTotal(HeadPtr ratio, double layer_error)
    : ratio_(register_module("ratio", std::move(ratio))), layer_error_(layer_error) {}

Tensor NetworkTotal::describe(const Tensor& terms) {
  const auto sums = terms.unbind(1);
  const Tensor per_time = sums[term::time].clamp_min(1e-9).reciprocal();
  return torch::stack({per_time, sums[term::count] * per_time, sums[term::outputs] * per_time * 1e-6,
                       sums[term::macs] * per_time * 1e-9, sums[term::depthwise_time] * per_time,
                       sums[term::pointwise_time] * per_time, per_time.log()},
                      1);
}

FeatureBlocks NetworkTotal::blocks() { return {{"overheads", 0, 3}, {"mix of layers", 3, 4}}; }

Tensor NetworkTotal::forward(const Tensor& terms) const {
  const Tensor sum = terms.select(1, term::time);
  const auto ratio = ratio_->forward(describe(terms)).unbind(1);
  // The errors of unmeasured layers partly cancel. Half of one layer's is taken to remain.
  const Tensor unsure = 0.5 * layer_error_ * terms.select(1, term::unseen_time) / sum.clamp_min(1e-9);
  const auto reach = [&](const Tensor& end) { return torch::hypot((end / ratio[0]).log(), unsure); };
  const Tensor value = sum * ratio[0];
  return torch::stack({value, value * (-reach(ratio[1])).exp(), value * reach(ratio[2]).exp(),
                       terms.select(1, term::outside).round(), sum},
                      1);
}

torch::jit::Module trace_layer_model(LayerModel& model, const std::vector<std::shared_ptr<NetworkTotal>>& totals) {
  torch::jit::Module module = script_module("Layers", *model);
  const Tensors examples{layer_tensor(std::array{Layer{}, Layer{}}), torch::zeros({1}, torch::kInt64)};
  trace_method(module, "_cost", examples, [&](const Tensors& x) { return model->cost(x[0], x[1]); });
  trace_method(module, "_terms", examples, [&](const Tensors& x) { return model->terms(x[0], x[1]); });
  std::map<std::size_t, std::string> calls;
  for (std::size_t output = 0; output < totals.size(); ++output) {
    if (!totals[output]) continue;
    torch::jit::Module total = script_module("Total", *totals[output]);
    trace_method(total, "forward", {torch::ones({2, term::size}, torch::kFloat64)},
                 [&](const Tensors& x) { return totals[output]->forward(x[0]); });
    module.register_module(fmt::format("total{}", output), total);
    calls[output] = fmt::format("self.total{}.forward(terms)", output);
  }
  module.define(dispatch_source("_total(self, terms: Tensor, index: int)", calls));
  module.define(glue_source);
  if (!model->has_menu()) return module;
  trace_method(module, "_menu", {torch::full({1}, 32, torch::kFloat64), examples[1]},
               [&](const Tensors& x) { return model->menu(x[0], x[1]); });
  module.define(menu_source);
  return module;
}

}  // namespace archcast
