#include "neural/supernet/supernet.hpp"

#include "neural/kernels/fast_ops.hpp"
#include "neural/precision.hpp"

namespace archcast::neural {
namespace {

std::string shrink_matrix(const space::WeightNames& names, int kernel) {
  return fmt::format("{}.{}to{}_matrix", names.shrink, kernel, kernel - 2);
}

}  // namespace

Supernet::Supernet(space::SpacePtr space, int classes) : space_(std::move(space)) {
  const space::Space::Shape& shape = space_->shape();
  if (shape.largest.empty()) space_->weight_names({});  // says that there is none
  const graph::Graph graph = space_->build_graph({shape.largest, space_->usual_numbers()});
  const auto names = space_->weight_names(graph);
  auto layers = graph.layers;
  layers.back().layer.out_c = classes;
  for (std::size_t id = 0; id < layers.size(); ++id) {
    if (layers[id].layer.has_weights())
      add_layer(layers[id].layer, names[id], id + 1 < layers.size() && layers[id + 1].layer.op == graph::Op::add);
  }
}

void Supernet::add_layer(const graph::Layer& layer, const space::WeightNames& names, bool ends_branch) {
  const auto add = [&](const std::string& name, const Tensor& value, bool learned = true) {
    const std::string key = replace_all(name, ".", "/");
    state_.emplace_back(name, tensors_[name] = learned ? register_parameter(key, value) : register_buffer(key, value));
  };
  add(names.layer + ".weight", torch::randn(weight_shape(layer)) * std::sqrt(layer.out_c / layer.weights()));
  if (layer.bias) add(names.layer + ".bias", torch::zeros({layer.out_c}));
  for (int kernel = layer.kernel; kernel > 3 && !names.shrink.empty(); kernel -= 2)
    add(shrink_matrix(names, kernel), torch::eye((kernel - 2) * (kernel - 2)));
  if (!layer.batch_norm) return;
  // A residual block starts close to the identity, so that subnets of every depth agree at first.
  add(names.norm + ".weight", torch::full({layer.out_c}, ends_branch ? 0.1 : 1.0));
  add(names.norm + ".bias", torch::zeros({layer.out_c}));
  add(names.norm + ".running_mean", torch::zeros({layer.out_c}), false);
  add(names.norm + ".running_var", torch::ones({layer.out_c}), false);
}

Tensor Supernet::first(const std::string& name, std::int64_t count) const {
  const Tensor& whole = tensors_.at(name);
  return count >= whole.size(0) ? whole : whole.narrow(0, 0, count);
}

LayerWeights Supernet::slice(const graph::Layer& layer, const space::WeightNames& names) const {
  // The classifier has all the supernet's classes, however many the graph has.
  const std::int64_t outputs = layer.op == graph::Op::dense ? std::numeric_limits<int>::max() : layer.out_c;
  Tensor weight = first(names.layer + ".weight", outputs);
  if (const std::int64_t inputs = weight_shape(layer)[1]; inputs < weight.size(1)) weight = weight.narrow(1, 0, inputs);
  for (auto kernel = static_cast<int>(layer.depthwise() ? weight.size(2) : 0); kernel > layer.kernel; kernel -= 2) {
    const Tensor centre = weight.slice(2, 1, -1).slice(3, 1, -1);
    weight = torch::linear(centre.flatten(1), tensors_.at(shrink_matrix(names, kernel))).view(centre.sizes());
  }
  return {weight, layer.bias ? first(names.layer + ".bias", outputs) : Tensor()};
}

Tensor Supernet::run(const space::Architecture& architecture, const Tensor& images, const Normalise& normalise) const {
  const graph::Graph graph = space_->build_graph(architecture);
  const auto names = space_->weight_names(graph);
  const auto& layers = graph.layers;
  return run_graph(layers, images, [&](int id, const std::vector<Tensor>& inputs) {
    const graph::Layer& layer = layers[id].layer;
    const LayerWeights weights = layer.has_weights() ? slice(layer, names[id]) : LayerWeights();
    if (layer.op != graph::Op::conv2d) return run_layer(layer, weights, inputs);
    const Tensor x = convolve(inputs.front(), weights.weight, weights.bias, layer.stride);
    return run_layer({.op = graph::Op::activation, .activation = layer.activation}, {},
                     {layer.batch_norm ? normalise(x, names[id].norm) : x});
  });
}

Tensor Supernet::forward(const space::Architecture& architecture, const Tensor& images, bool frozen) const {
  const HalfPrecision half(images.device());
  return run(architecture, images,
             [&](const Tensor& x, const std::string& norm) {
               const auto part = [&](const char* name) { return first(norm + name, x.size(1)); };
               return torch::batch_norm(x, part(".weight"), part(".bias"), frozen ? part(".running_mean") : Tensor(),
                                        frozen ? part(".running_var") : Tensor(), !frozen, 0,
                                        space_->shape().batch_norm_epsilon, true);
             })
      .to(torch::kFloat32);
}

void Supernet::calibrate(const space::Architecture& architecture, const std::vector<Tensor>& batches) {
  const torch::NoGradGuard no_grad;
  double seen = 0;
  for (const Tensor& images : batches) {
    const double share = images.size(0) / (seen += images.size(0));
    run(architecture, images, [&](const Tensor& x, const std::string& norm) {
      const auto part = [&](const char* name) { return first(norm + name, x.size(1)); };
      // Sums across images are in float64, where their order, and so the number of threads, leaves no trace.
      const auto average = [](const Tensor& y) {
        return y.mean({2, 3}).to(torch::kFloat64).mean(0).to(torch::kFloat32);
      };
      const Tensor mean = average(x);
      const Tensor variance = average((x - mean.view({-1, 1, 1})).square_());
      part(".running_mean").lerp_(mean, share);
      part(".running_var").lerp_(variance, share);
      return torch::batch_norm(x, part(".weight"), part(".bias"), mean, variance, false, 0,
                               space_->shape().batch_norm_epsilon, true);
    });
  }
}

RunnableNetwork Supernet::subnet(const space::Architecture& architecture) const {
  const torch::NoGradGuard no_grad;
  const graph::Graph graph = space_->build_graph(architecture);
  const auto names = space_->weight_names(graph);
  return {graph, [&](const graph::Layer& layer, int id) -> LayerWeights {
            if (!layer.has_weights()) return {};
            auto [weight, bias] = slice(layer, names[id]);
            if (layer.batch_norm) {
              const auto part = [&](const char* name) { return first(names[id].norm + name, layer.out_c); };
              const LayerWeights norm = fold_batch_norm(part(".weight"), part(".bias"), part(".running_mean"),
                                                        part(".running_var"), space_->shape().batch_norm_epsilon);
              weight = weight * norm.weight.view({-1, 1, 1, 1});
              bias = norm.bias;
            }
            const auto format = weight.dim() == 4 ? torch::MemoryFormat::ChannelsLast : torch::MemoryFormat::Contiguous;
            return {weight.detach().clone(format), bias.defined() ? bias.detach().clone() : bias};
          }};
}

}  // namespace archcast::neural
