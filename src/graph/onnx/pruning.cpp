#include "graph/onnx/pruning.hpp"

#include <algorithm>
#include <ranges>

#include "core/error.hpp"

namespace archcast::graph {
namespace {

/// A batch norm's inputs from here on are its mean and variance.
constexpr std::size_t first_statistic = 3;

/// `used` are the constants that operators read. Those that they were computed from count in their place.
void count_parameters(const TracedNetwork& traced, std::vector<int> used, Graph& pruned) {
  const std::vector<Tensor>& tensors = traced.network.tensors;
  std::vector<bool> reached(tensors.size());
  while (!used.empty()) {
    const int id = used.back();
    used.pop_back();
    if (id == Tensor::none || reached[id]) continue;
    reached[id] = true;
    if (const auto sources = traced.computed_from.find(id); sources != traced.computed_from.end())
      used.insert(used.end(), sources->second.begin(), sources->second.end());
  }
  for (const int id : traced.stored) {
    // Scalars are epsilons and scales, and 64-bit integers are shapes and indices.
    const Tensor& tensor = tensors[id];
    if (!reached[id] || tensor.shape.empty() || (!tensor.type.floating && tensor.type.bits == 64)) continue;
    pruned.parameters += tensor.elements();
    pruned.weight_bytes += tensor.bytes();
  }
}

/// The names of the inputs that these tensors are computed from.
Strings inputs_behind(const Graph& network, std::vector<int> tensors) {
  std::vector<bool> reached(network.tensors.size());
  while (!tensors.empty()) {
    const int id = tensors.back();
    tensors.pop_back();
    if (id == Tensor::none || reached[id] || network.tensors[id].constant) continue;
    reached[id] = true;
    if (const int producer = network.tensors[id].producer; producer != Tensor::none)
      std::ranges::copy(network.operators[producer].inputs, std::back_inserter(tensors));
  }
  Strings names;
  for (const int id : network.inputs) {
    if (reached[id]) names.push_back(network.tensors[id].name);
  }
  return names;
}

}  // namespace

Graph prune(TracedNetwork traced) {
  Graph& whole = traced.network;
  std::vector<bool> needed(whole.tensors.size());
  std::vector<bool> runs(whole.operators.size());
  for (const int id : whole.outputs) needed[id] = true;
  for (std::size_t at = whole.operators.size(); at-- > 0;) {
    const Operator& op = whole.operators[at];
    runs[at] = std::ranges::any_of(op.outputs, [&](int id) { return needed[id]; });
    for (const int id : op.inputs) {
      if (runs[at] && id != Tensor::none) needed[id] = true;
    }
  }

  std::vector<int> deciding;
  for (const auto& [at, tensors] : traced.deciding) {
    if (runs[at]) deciding.insert(deciding.end(), tensors.begin(), tensors.end());
  }
  Graph pruned{.given_shapes = whole.given_shapes,
               .given_values = whole.given_values,
               .sample = whole.sample,
               .fitting_values = whole.fitting_values,
               .deciding_inputs = inputs_behind(whole, deciding),
               .is_static = whole.is_static,
               .has_weights = whole.has_weights,
               .has_external_data = whole.has_external_data};
  std::vector<int> new_ids(whole.tensors.size(), Tensor::none);
  const auto renumber = [&](std::vector<int> ids) {
    for (int& id : ids) {
      if (id != Tensor::none && new_ids[id] == Tensor::none) new_ids[id] = pruned.add(whole.tensors[id]);
      if (id != Tensor::none) id = new_ids[id];
    }
    return ids;
  };
  pruned.inputs = renumber(whole.inputs);
  std::vector<int> constants;
  for (std::size_t at = 0; at < whole.operators.size(); ++at) {
    if (!runs[at]) continue;
    Operator& op = whole.operators[at];
    const std::size_t counted = op.type == "BatchNormalization" ? first_statistic : op.inputs.size();
    std::ranges::copy(op.inputs | std::views::take(counted), std::back_inserter(constants));
    // The first output stays even if it is not needed, since an operator's costs are counted from it.
    std::erase_if(op.outputs, [&, first = op.outputs.front()](int id) { return id != first && !needed[id]; });
    op.inputs = renumber(op.inputs);
    op.outputs = renumber(op.outputs);
    pruned.add(std::move(op));
  }
  if (pruned.operators.empty()) fail("no output of it depends on its inputs, so there is nothing to run");
  pruned.outputs = renumber(whole.outputs);
  count_parameters(traced, std::move(constants), pruned);
  return pruned;
}

}  // namespace archcast::graph
