#include "graph/graph.hpp"

#include <algorithm>
#include <set>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "graph/operators.hpp"

namespace archcast::graph {

std::string format_shape(const Shape& shape) {
  Strings sizes;
  for (const std::int64_t size : shape) sizes.push_back(std::to_string(size));
  return shape.empty() ? "1" : join(sizes, "x");
}

Shape parse_shape(std::string_view text) {
  const std::string plain = replace_all(lower(text), "×", "x");
  Shape shape;
  for (const std::string_view part : split(plain, 'x')) {
    if (shape.emplace_back(parse_integer(part).value_or(-1)) < 0)
      fail("{} is not a shape, such as 1x3x224x224", excerpt(text));
  }
  if (shape.size() > limits::array_depth || count_elements(shape) > limits::tensor_elements)
    fail("the shape {} is impossibly large", excerpt(text));
  return shape;
}

double count_elements(const Shape& shape) {
  double count = 1;
  for (const std::int64_t size : shape) count *= static_cast<double>(size);
  return count;
}

std::string ElementType::name() const { return fmt::format("{}{}", floating ? "float" : "int", bits); }

ElementType ElementType::named(std::string_view name) {
  const std::string text = lower(name);
  const auto has = [&](const char* part) { return text.find(part) != std::string::npos; };
  for (const int bits : {4, 8, 16, 32, 64}) {
    if (has(fmt::format("int{}", bits).c_str())) return {false, bits};
  }
  if (has("bool")) return {false, 8};
  if (has("float16") || has("fp16") || has("bf16") || has("half")) return {true, 16};
  if (has("float8") || has("fp8")) return {true, 8};
  return {true, has("float64") || has("double") ? 64 : 32};
}

InputShapes parse_input_shapes(std::string_view text) {
  InputShapes shapes;
  for (const std::string& word : words(replace_all(std::string(text), ",", " "))) {
    const std::size_t equals = word.rfind('=');
    const std::string name = equals == std::string::npos ? "" : word.substr(0, equals);
    const Shape shape = parse_shape(word.substr(equals + 1));
    if (count_elements(shape) == 0) fail("the shape {} has no elements", excerpt(word));
    if (shapes.try_emplace(name, shape).first->second != shape)
      fail("{} is not one shape for each input; write a shape with x between its sizes, as NAME=1x3x224x224",
           excerpt(text));
  }
  return shapes;
}

std::string format_input_shapes(const InputShapes& shapes) {
  Strings parts;
  for (const auto& [name, shape] : shapes) parts.push_back((name.empty() ? "" : name + '=') + format_shape(shape));
  return join(parts, " ");
}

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
