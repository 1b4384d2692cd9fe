#include "graph/graph.hpp"

#include <algorithm>
#include <set>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "graph/operators.hpp"

namespace archcast::graph {

const Tensor* Graph::input_of(const Operator& op, std::size_t position) const {
  return position < op.inputs.size() && op.inputs[position] != Tensor::none ? &tensors[op.inputs[position]] : nullptr;
}

void Graph::add(Operator op) {
  for (const int output : op.outputs) tensors[output].producer = static_cast<int>(operators.size());
  operators.push_back(std::move(op));
}

int Graph::add(Tensor tensor) {
  tensors.push_back(std::move(tensor));
  return static_cast<int>(tensors.size() - 1);
}

Costs Graph::layer_costs() const {
  Costs total;
  for (const PlacedLayer& placed : layers) total += placed.layer;
  return total;
}

Graph Graph::in_file(const Path& path) const {
  Graph filed = *this;
  filed.file = path;
  filed.trained = nullptr;
  filed.has_external_data = std::filesystem::exists(path.string() + ".data");
  filed.deciding_inputs.clear();  // Its sample decides.
  return filed;
}

double Graph::macs() const {
  double sum = 0;
  for (const Operator& op : operators) sum += op.macs;
  return sum;
}

double Graph::traffic_bytes() const {
  double sum = 0;
  for (const Operator& op : operators) {
    const Traffic traffic = traffic_of(*this, op);
    sum += traffic.read + traffic.written + traffic.weights;
  }
  return sum;
}

double Graph::peak_memory_bytes() const {
  // A view, such as a reshape, shares the memory of its input, and so keeps that alive.
  std::vector<int> owner(tensors.size());
  std::vector<std::size_t> last_use(tensors.size());
  for (int id = 0; id < tensors.size(); ++id) owner[id] = id;
  for (std::size_t step = 0; step < operators.size(); ++step) {
    const Operator& op = operators[step];
    const Tensor* first = input_of(op, 0);
    if (kind_of(*this, op) == Kind::view && first != nullptr && !first->constant)
      owner[op.outputs.front()] = owner[op.inputs.front()];
    for (const auto* ids : {&op.inputs, &op.outputs}) {
      for (const int id : *ids) {
        if (id != Tensor::none) last_use[owner[id]] = step;
      }
    }
  }
  for (const int id : outputs) last_use[owner[id]] = operators.size();

  std::vector<double> change(operators.size() + 2);
  for (int id = 0; id < tensors.size(); ++id) {
    if (tensors[id].constant || owner[id] != id) continue;
    change[std::max(tensors[id].producer, 0)] += tensors[id].bytes();
    change[last_use[id] + 1] -= tensors[id].bytes();
  }
  double alive = 0;
  double peak = 0;
  for (const double bytes : change) peak = std::max(peak, alive += bytes);
  return peak;
}

std::vector<std::vector<int>> Graph::consumers() const {
  std::vector<std::vector<int>> result(operators.size());
  for (int at = 0; at < operators.size(); ++at) {
    for (const int id : operators[at].inputs) {
      if (id != Tensor::none && tensors[id].producer != Tensor::none) result[tensors[id].producer].push_back(at);
    }
  }
  return result;
}

Strings Graph::unknown_operators() const {
  std::set<std::string> types;
  for (const Operator& op : operators) {
    if (!op.understood) types.insert(op.type);
  }
  return {types.begin(), types.end()};
}

std::string Graph::ask_for_values() const {
  Strings names;
  for (const std::string& name : deciding_inputs) names.push_back(excerpt(name));
  return fmt::format("how much work it does depends on the values of {}; give samples with {}, or numbers with {}{}",
                     listing(names, "and"), option_name("data"), option_name("input"),
                     has_weights ? "" : ", and a file that has its weights");
}

std::uint64_t Graph::fingerprint() const {
  std::uint64_t hash = 0;
  for (const Operator& op : operators) {
    hash = core::fingerprint(op.type, hash);
    for (const std::int64_t number : op.kernel) hash = mix_seed(hash, number);
    for (const std::int64_t number : {op.stride, op.dilation, op.groups}) hash = mix_seed(hash, number);
    for (const auto* ids : {&op.inputs, &op.outputs}) {
      for (const int id : *ids) {
        if (id == Tensor::none) continue;
        const Tensor& tensor = tensors[id];
        for (const std::int64_t size : tensor.shape) hash = mix_seed(hash, size);
        for (const int number : {tensor.producer, tensor.type.bits, +tensor.type.floating, +tensor.constant})
          hash = mix_seed(hash, number);
      }
    }
  }
  return hash;
}

}  // namespace archcast::graph
