#include "neural/torchscript/input_script.hpp"

#include "neural/nodes.hpp"
#include "neural/torchscript/path_script.hpp"
#include "space/column_features.hpp"

namespace archcast::neural {
namespace {

constexpr const char* inputs_source = R"(
def _inputs(self, nodes: Tensor, adjacency: Tensor, given: Optional[Tensor], known: Optional[Tensor]) -> Tuple[Tensor, Tensor, Tensor]:
    if nodes.dim() != 3 or nodes.size(1) != self.node_count or nodes.size(2) != len(self.operations):
        raise AssertionError("nodes must be [batch, nodes, operations], as encode() gives them")
    nodes = nodes.to(self.adjacency.dtype)
    adjacency = adjacency.to(nodes).reshape([-1, self.node_count, self.node_count])
    nodes, adjacency, numbers = self._complete(nodes, adjacency, given)
    return nodes, adjacency, self._with_known(numbers, known)

def _sides(self, nodes: Tensor, resolution: Optional[Tensor]) -> Tensor:
    if resolution is None:
        return nodes.new_full([nodes.size(0), 1], self.resolution)
    return resolution.to(nodes).reshape([-1, 1]).expand([nodes.size(0), 1])
)";

constexpr const char* complete_signature =
    "def _complete(self, nodes: Tensor, adjacency: Tensor, given: Optional[Tensor]) -> Tuple[Tensor, Tensor, Tensor]:";

constexpr const char* complete_plain_body = R"(
    return nodes, adjacency, self._sides(nodes, given)
)";

/// As the space does, it drops the nodes that lie on no path. The input and the output are the first two operations.
constexpr const char* complete_cell_body = R"(
    adjacency = adjacency.expand([nodes.size(0), -1, -1])
    if bool((nodes[:, :, :2].sum(1) != 1).any()):
        raise AssertionError("a cell needs one input node and one output node")
    reach = self.graph_features.reachability(adjacency)
    if bool(reach.diagonal(0, 1, 2).sum() > 0):
        raise AssertionError("the edges of a cell form a cycle")
    after_input = nodes[:, :, :1] + reach.transpose(1, 2).matmul(nodes[:, :, :1])
    live = after_input * (nodes[:, :, 1:2] + reach.matmul(nodes[:, :, 1:2]))
    if bool((live.sum(1) == 0).any()):
        raise AssertionError("no path leads from the input of a cell to its output")
    nodes = nodes * live
    adjacency = adjacency * live * live.transpose(1, 2)
    return nodes, adjacency, torch.cat([self._sides(nodes, None), self.graph_features.forward(nodes, adjacency)], 1)
)";

constexpr const char* complete_columns_body = R"(
    if len(self.ranges) == 0:
        values = self._sides(nodes, None)
    elif given is None:
        raise AssertionError("pass the values too, which encode gives after the nodes and the adjacency")
    else:
        values = given.to(nodes.device).reshape([nodes.size(0), len(self.ranges)])
    return nodes, adjacency, torch.cat([values.to(nodes), self.graph_features.forward(nodes, values.double())], 1)
)";

constexpr const char* with_known_source = R"(
def _with_known(self, numbers: Tensor, known: Optional[Tensor]) -> Tensor:
    if known is None or known.dim() != 2 or known.size(1) != len(self.known_features):
        raise AssertionError("pass known, with a row for each architecture and these columns: " + ", ".join(self.known_features))
    return torch.cat([numbers, self.scale_known.forward(known.to(numbers.device).double()).to(numbers)], 1)
)";

constexpr const char* without_known_source = R"(
def _with_known(self, numbers: Tensor, known: Optional[Tensor]) -> Tensor:
    if known is not None:
        raise AssertionError("this predictor was trained without known features")
    return numbers
)";

/// The LibTorch twin of Polynomials.
class TorchPolynomials : public torch::nn::Module {
 public:
  TorchPolynomials(const space::Polynomials& polynomials, std::int64_t inputs) {
    std::vector<std::int64_t> factors;
    std::vector<std::int64_t> outputs;
    std::vector<float> weights;
    for (const space::Polynomials::Term& term : polynomials.terms) {
      factors.insert(factors.end(), term.factors.begin(), term.factors.end());
      outputs.push_back(term.output);
      weights.push_back(term.weight);
      factors.resize(outputs.size() * space::Polynomials::most_factors, inputs);  // That is the position of a 1.
    }
    factors_ = register_buffer("factors", to_tensor(factors, {-1, space::Polynomials::most_factors}));
    outputs_ = register_buffer("outputs", to_tensor(outputs));
    weights_ = register_buffer("weights", to_tensor(weights));
    zeros_ = register_buffer("zeros", torch::zeros({polynomials.outputs}));
  }

  /// [batch, inputs] -> [batch, outputs]
  Tensor forward(const Tensor& inputs) const {
    return (inputs.slice(1, 0, 1) * zeros_).index_add(1, outputs_, table_inputs(inputs, factors_) * weights_);
  }

 private:
  Tensor factors_, outputs_, weights_, zeros_;
};

/// The LibTorch twin of ColumnFeatures::compute().
class TorchColumnFeatures : public torch::nn::Module {
 public:
  explicit TorchColumnFeatures(const space::Space& space) : space_(space) {
    const space::ColumnFeatures& features = *space.column_features();
    const std::int64_t inputs = (space.nodes() * space.operations()) + std::ssize(space.numbers());
    quantities_ = register_module("quantities", std::make_shared<TorchPolynomials>(features.quantities, inputs));
    features_ =
        register_module("features", std::make_shared<TorchPolynomials>(features.features, features.quantities.outputs));
  }

  /// nodes [batch, variables, choices], values [batch, ranges] -> [batch, features]
  Tensor forward(const Tensor& nodes, const Tensor& values) const {
    Tensors inputs{nodes.flatten(1)};
    for (std::int64_t variable = 0; variable < space_.nodes(); ++variable) {
      const auto& range = space_.columns()[variable].range;
      if (!range) continue;
      const Tensor value = values.narrow(1, std::ssize(inputs) - 1, 1);
      const Tensor share = range->logarithmic ? (value / range->least).log() / std::log(range->most / range->least)
                                              : (value - range->least) / (range->most - range->least);
      inputs.push_back(centred(share).to(torch::kFloat32) * nodes.select(1, variable).sum(1, true));
    }
    const Tensor sums = features_->forward(quantities_->forward(torch::cat(inputs, 1)));
    const int first_logarithm = space_.column_features()->first_logarithm;
    const Tensor logarithms = (sums.slice(1, first_logarithm) + space::ColumnFeatures::least_sum).log();
    return torch::cat({sums.slice(1, 0, first_logarithm), logarithms}, 1);
  }

 private:
  const space::Space& space_;
  std::shared_ptr<TorchPolynomials> quantities_, features_;
};

/// The LibTorch twin of KnownFeature::scaled(), for a column [batch, 1].
Tensor scale_known(const model::KnownFeature& feature, const Tensor& values) {
  const std::vector<double>& knots = feature.knots;
  const Tensor beyond = (values - values.clamp(knots.front(), knots.back())) / (knots.back() - knots.front());
  Tensor scaled = model::KnownFeature::tail_weight * beyond.asinh();
  for (std::size_t knot = 1; knot < knots.size(); ++knot)
    scaled =
        scaled + (((values - knots[knot - 1]) / (knots[knot] - knots[knot - 1])).clamp(0, 1) / (knots.size() - 1.0));
  return scaled;
}

void define_known(torch::jit::Module& module, const model::StructureFeatures& structure) {
  set_strings(module, "known_features", structure.known_names());
  const std::vector<model::KnownFeature>& known = structure.known();
  if (known.empty()) return module.define(without_known_source);
  torch::jit::Module traced = script_module("KnownFeatures");
  trace_method(traced, "forward", {torch::ones({2, std::ssize(known)}, torch::kFloat64)}, [&](const Tensors& values) {
    Tensors columns;
    for (const model::KnownFeature& feature : known)
      columns.push_back(scale_known(feature, values.front().narrow(1, std::ssize(columns), 1)));
    return torch::cat(columns, 1);
  });
  module.register_module("scale_known", traced);
  module.define(with_known_source);
}

/// Adds the child `graph_features` if the space needs it, and returns the body of `_complete`.
const char* add_graph_features(torch::jit::Module& module, const space::Space& space) {
  Rng rng(0);
  const GraphBatch example = GraphBatch::of(space, std::array{space.sample(rng), space.sample(rng)});
  const auto trace = [&](auto twin, const Tensor& second_argument) {
    torch::jit::Module traced = script_module("GraphFeatures", twin);
    trace_method(traced, "forward", {example.nodes, second_argument},
                 [&](const Tensors& arguments) { return twin.forward(arguments[0], arguments[1]); });
    return traced;
  };
  if (space.column_features() != nullptr) {
    module.register_module("graph_features", trace(TorchColumnFeatures(space),
                                                   script_numbers(space, example.numbers).to(torch::kFloat64)));
    return complete_columns_body;
  }
  if (const space::PathFeatures* paths = space.path_features()) {
    torch::jit::Module traced = trace(TorchPathFeatures(*paths), example.adjacency);
    trace_method(traced, "reachability", {example.adjacency},
                 [](const Tensors& adjacency) { return reachability(adjacency.front()); });
    module.register_module("graph_features", traced);
    return complete_cell_body;
  }
  if (!space.shape().graph_groups.empty() || space.numbers().size() > (space.has_resolution() ? 1 : 0))
    fail("a TorchScript export cannot compute the features of the space {}", space.name());
  return complete_plain_body;
}

}  // namespace

void define_inputs(torch::jit::Module& module, const model::Predictor& predictor) {
  set_attribute<std::int64_t>(module, "resolution", predictor.space->resolution(predictor.usual_numbers));
  define_known(module, *predictor.features.structure);
  const char* complete_body = add_graph_features(module, *predictor.space);
  module.define(fmt::format("{}{}{}", complete_signature, complete_body, inputs_source));
}

Tensor script_numbers(const space::Space& space, const Tensor& numbers) {
  return space.numbers().empty() ? torch::constant_pad_nd(numbers, {1, 0}, space.shape().fixed_resolution) : numbers;
}

}  // namespace archcast::neural
