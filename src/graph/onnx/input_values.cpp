// The values of a model's inputs: those that the user gives, those that archcast can choose, and those that it must
// ask for.
#include <algorithm>
#include "core/error.hpp"
#include "core/limits.hpp"
#include "graph/onnx/attention.hpp"
#include "graph/onnx/reader.hpp"
#include "graph/operators.hpp"

namespace archcast::graph {

namespace {

/// The inputs whose values set the size of the node's results, or how often its subgraph runs.
std::vector<int> sizing_inputs(const std::string& type, const std::vector<int>& ids) {
  if (ids.empty()) return {};
  if (type == "If") return {ids.front()};
  if (position({"NonZero", "NonMaxSuppression", "Unique", "Range", "ConstantOfShape", "Loop"}, type)) return ids;
  static const Strings sized_by_later_inputs{"Reshape", "Expand", "Slice",   "Resize",    "Upsample", "Pad",     "Tile",
                                             "TopK",    "Split",  "Squeeze", "Unsqueeze", "OneHot",   "Compress"};
  if (position(sized_by_later_inputs, type) || type.starts_with("Reduce")) return {ids.begin() + 1, ids.end()};
  return {};
}

}  // namespace

void GraphReader::define_input(const DeclaredInput& input) {
  Graph& network = traced_.network;
  Value value{static_cast<int>(input.type), input.shape.value()};
  if (const auto given = given_.values.find(input.name); given != given_.values.end()) {
    const double elements = count_elements(value.shape);
    with_place([&] { return "the input " + excerpt(input.name); },
               [&] {
                 if (given->second.size() != 1 && static_cast<double>(given->second.size()) != elements)
                   fail("it is {}, so it takes one number or {}, and not {}", format_shape(value.shape), elements,
                        given->second.size());
                 const Array array = Array::filled(
                     input.type, elements <= limits::folded_elements ? value.shape : Shape{0}, given->second);
                 if (array.shape == value.shape) value.numbers = read_numbers(array);
               });
    network.given_values.insert(*given);
  } else if (given_.sample && given_.sample->contains(input.name)) {
    value.numbers = read_numbers(given_.sample->at(input.name));
  }
  network.inputs.push_back(define(input.name, std::move(value), false));
}

bool GraphReader::fill_with(int id, double number) {
  Graph& network = traced_.network;
  if (id == Tensor::none || network.tensors[id].constant || values_[id].numbers) return true;
  while (network.tensors[id].producer != Tensor::none) {
    const Operator& op = network.operators[network.tensors[id].producer];
    const Kind kind = kind_of(network, op);
    if ((kind != Kind::view && kind != Kind::cast) || network.input_of(op, 0) == nullptr) return false;
    id = op.inputs.front();
  }
  network.fitting_values[network.tensors[id].name] = {number};
  return true;
}

void GraphReader::note_needs(const onnx::NodeProto& node, const NodeInputs& inputs, bool is_guessed) {
  const std::size_t last = traced_.network.operators.size() - 1;
  const Operator& op = traced_.network.operators[last];
  const auto id_at = [&](std::size_t at) { return at < node.input_size() ? inputs.ids[at] : Tensor::none; };
  if (is_guessed || op.type == "If" || op.type == "Loop") traced_.deciding[last] = sizing_inputs(op.type, inputs.ids);
  if (!op.understood) return;

  // A sequence or a cache is taken to be full. An index is 1, unless its table has no such row.
  if (kind_of(traced_.network, op) == Kind::recurrent && !inputs.values[0]->shape.empty()) {
    if (!fill_with(id_at(4), static_cast<double>(inputs.values[0]->shape.front()))) traced_.deciding[last] = {id_at(4)};
  } else if (is_attention(op)) {
    const AttentionSizes sizes = attention_sizes(node, inputs.values);
    // A window limits the keys that are met, and not those that are there.
    const auto keys = static_cast<double>(single_number(operand(inputs.values, 6)).value_or(sizes.cache_length));
    if (op.type == "GroupQueryAttention") fill_with(id_at(5), keys - 1);
    if (op.type == "GroupQueryAttention" || op.type == "Attention") fill_with(id_at(6), keys);
  } else if (op.type == "Gather" && !inputs.values[0]->shape.empty() && inputs.values[0]->shape.front() == 1) {
    fill_with(id_at(1), 0);
  }
}

}  // namespace archcast::graph
