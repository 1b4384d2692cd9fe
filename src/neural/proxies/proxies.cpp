// SynFlow (Tanaka et al., 2020) and the gradient's norm, both as Abdelfattah et al. (2021) use them, and NASWOT (Mellor
// et al., 2021). The inputs and labels are random.
#include "neural/proxies/proxies.hpp"

#include "graph/onnx_files.hpp"
#include "graph/weights.hpp"
#include "neural/compute.hpp"
#include "neural/proxies/onnx_interpreter.hpp"
#include "neural/runtime/runnable.hpp"

namespace archcast::neural {
namespace {

constexpr std::int64_t proxy_samples = 16;

/// NASWOT's kernel: for each pair of samples, the number of units on whose sign they agree.
class SignAgreement {
 public:
  /// [samples, ...]
  void add(const Tensor& units) {
    const Tensor signs = (2 * (units.detach().flatten(1) > 0).to(torch::kFloat32)) - 1;
    const Tensor agreeing = (signs.mm(signs.t()).to(torch::kFloat64) + signs.size(1)) / 2;
    kernel_ = kernel_.defined() ? kernel_ + agreeing : agreeing;
  }
  /// The identity keeps it finite for a network that tells no samples apart.
  double log_determinant() const {
    return kernel_.defined() ? torch::logdet(kernel_ + torch::eye(kernel_.size(0), kernel_.options())).item<double>()
                             : 0;
  }

 private:
  Tensor kernel_;
};

/// A weight that the result does not depend on has none.
std::vector<Tensor> gradients_of(const Tensor& result, const std::vector<Tensor>& weights) {
  if (!result.requires_grad() || weights.empty()) return std::vector<Tensor>(weights.size());
  return torch::autograd::grad({result}, weights, {}, false, false, true);
}

/// `output` is for inputs of 1, and `weights` are all positive.
double synflow_of(const Tensor& output, const std::vector<Tensor>& weights) {
  const std::vector<Tensor> gradients = gradients_of(output.sum(), weights);
  double sum = 0;
  for (std::size_t at = 0; at < weights.size(); ++at)
    sum += gradients[at].defined() ? (weights[at] * gradients[at]).abs().sum().item<double>() : 0;
  return std::log1p(sum);
}

double gradient_norm_of(const Tensor& output, const std::vector<Tensor>& weights) {
  const Tensor logits = output.reshape({-1, output.dim() == 0 ? 1 : output.size(-1)});
  const Tensor loss = logits.size(1) == 1
                          ? torch::mse_loss(logits, torch::randn_like(logits))
                          : torch::cross_entropy_loss(logits, torch::randint(logits.size(1), {logits.size(0)},
                                                                             logits.options().dtype(torch::kInt64)));
  double sum = 0;
  for (const Tensor& gradient : gradients_of(loss, weights))
    sum += gradient.defined() ? gradient.norm().item<double>() : 0;
  return sum;
}

/// With PyTorch's first weights. The batch norms use the batch's statistics, and SynFlow leaves them out.
ProxyScores score_layers(const graph::Graph& graph, torch::Device device) {
  std::vector<Tensor> by_layer;
  for (const graph::PlacedLayer& placed : graph.layers) {
    const graph::Layer& layer = placed.layer;
    const double bound = layer.has_weights() ? std::sqrt(layer.out_c / layer.weights()) : 0;
    by_layer.push_back(bound > 0 ? torch::empty(graph::weight_shape(layer)).uniform_(-bound, bound).to(device)
                                 : Tensor());
  }
  SignAgreement agreement;
  std::vector<Tensor> weights;
  const auto run = [&](const Tensor& images, bool for_synflow) {
    weights.clear();
    return run_graph(graph.layers, images, [&](int id, std::vector<Tensor> inputs) {
      const graph::PlacedLayer& placed = graph.layers[id];
      for (std::size_t at = 0; at < inputs.size(); ++at) {
        if ((placed.zeroed_inputs >> at & 1U) != 0) inputs[at] = inputs[at] * 0;
      }
      graph::Layer plain = placed.layer;
      const graph::Activation activation = std::exchange(plain.activation, graph::Activation::none);
      Tensor weight = by_layer[id];
      if (weight.defined())
        weights.push_back(weight = (for_synflow ? weight.abs().to(torch::kFloat64) : weight.detach()).requires_grad_());
      const bool is_norm = plain.op == graph::Op::batch_norm;
      Tensor x = is_norm ? inputs.front() : run_layer(plain, {weight}, inputs);
      if ((is_norm || plain.batch_norm) && !for_synflow) x = torch::batch_norm(x, {}, {}, {}, {}, true, 0, 1e-5, false);
      if (activation == graph::Activation::none) return x;
      if (!for_synflow) agreement.add(x);
      // As in without_bounded_activations(). A hard sigmoid is always a gate here.
      return for_synflow && activation != graph::Activation::hsigmoid
                 ? x
                 : run_layer({.op = graph::Op::activation, .activation = activation}, {}, {x});
    });
  };
  graph::Shape shape = graph.tensors[graph.inputs.front()].shape;
  const Tensor flow = run(torch::ones(shape, torch::kFloat64).to(device), true);
  const double synflow = synflow_of(flow, weights);
  shape.front() = proxy_samples;
  const Tensor output = run(torch::randn(shape).to(device), false);
  return {synflow, agreement.log_determinant(), gradient_norm_of(output, weights)};
}

/// A bounded activation would cut off SynFlow's growing sums, and with them every gradient. A gate stays, as in SiLU.
graph::edit::Model without_bounded_activations(graph::edit::Model model) {
  const graph::edit::Wiring wiring(model);
  const auto gates = [&](int reader) {
    const graph::edit::Node& node = model.nodes[reader];
    const auto is_constant = [&](const std::string& name) { return model.constants.contains(name); };
    return node.is_any_of({"Mul", "Div"}) || (node.type == "Add" && std::ranges::any_of(node.inputs, is_constant));
  };
  for (graph::edit::Node& node : model.nodes) {
    if (node.is_any_of({"Clip", "Tanh", "Sigmoid", "HardSigmoid"}) &&
        std::ranges::none_of(wiring.readers(node.outputs.front()), gates))
      node.type = "Identity";
  }
  return model;
}

/// With the file's own weights and sizes. Each sample is a call of its own, since a file's batch may be fixed.
ProxyScores score_file(const graph::Graph& graph, torch::Device device) {
  const graph::edit::Model model = graph::load_model(graph.file);
  OnnxInterpreter network(model, device);
  network.normalises_maps = true;  // Exporters fold batch norms away, and without them the scores rank otherwise.
  const auto inputs = [&](bool for_synflow) {
    OnnxInterpreter::Values values;
    for (const int id : graph.inputs) {
      const graph::Tensor& input = graph.tensors[id];
      // Integers are most often tokens or masks, for which 0 and 1 are both valid.
      Tensor value = input.type.floating ? torch::randn(input.shape) : torch::randint(2, input.shape, torch::kInt64);
      if (for_synflow) value = torch::ones(input.shape, input.type.floating ? torch::kFloat64 : torch::kInt64);
      values[input.name] =
          value.to(device, input.data_type == graph::DataType::boolean ? torch::kBool : value.scalar_type());
    }
    return values;
  };
  const auto trainable_weights = [&] {
    std::vector<Tensor> weights;
    for (const std::string& name : network.weight_names()) weights.push_back(network.constants[name].requires_grad_());
    return weights;
  };

  std::vector<Tensor> weights = trainable_weights();
  std::map<std::string, std::vector<Tensor>> signs;  // By node, for each sample.
  std::vector<Tensor> outputs;
  for (int sample = 0; sample < proxy_samples; ++sample) {
    outputs.push_back(network.run(inputs(false), [&](const graph::edit::Node& node, const Tensor& input) {
      if (node.is_any_of({"Relu", "LeakyRelu", "PRelu", "Elu", "Clip", "HardSwish", "HardSigmoid", "Gelu", "Erf",
                          "Sigmoid", "Tanh"}))
        signs[node.name].push_back(input.detach().flatten() > 0);
    }));
  }
  const double gradient_norm = gradient_norm_of(torch::stack(std::exchange(outputs, {})), weights);
  SignAgreement agreement;
  for (const auto& [name, of_samples] : signs) agreement.add(torch::stack(of_samples));

  network = OnnxInterpreter(without_bounded_activations(model), device);
  for (auto& [name, constant] : network.constants) {
    if (constant.is_floating_point())
      constant = (constant.dim() == 0 ? constant : constant.abs()).detach().to(torch::kFloat64);
  }
  weights = trainable_weights();
  const Tensor flow = network.run(inputs(true), [](const graph::edit::Node& /*node*/, const Tensor& /*input*/) {});
  return {synflow_of(flow, weights), agreement.log_determinant(), gradient_norm};
}

}  // namespace

ProxyScores score_proxies(const graph::Graph& graph, std::uint64_t seed, const Runner& runner) {
  const ComputeScope scope(at_full_precision(runner));
  const RandomScope random(scope.device());
  const torch::AutoGradMode with_gradients(true);
  seed_device(torch::kCPU, seed);
  seed_device(scope.device(), seed);
  return graph.layers.empty() ? score_file(graph, scope.device()) : score_layers(graph, scope.device());
}

}  // namespace archcast::neural
