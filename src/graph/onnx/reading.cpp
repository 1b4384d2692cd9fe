#include "graph/onnx/reading.hpp"

#include <algorithm>
#include "core/error.hpp"
#include "core/limits.hpp"
#include "graph/onnx/attention.hpp"
#include "graph/onnx/folding.hpp"
#include "graph/onnx/inference.hpp"
#include "graph/onnx/parsing.hpp"
#include "graph/onnx/proto.hpp"
#include "graph/onnx/quantised.hpp"
#include "graph/onnx/reader.hpp"
#include "graph/onnx/runtime_operators.hpp"
#include "graph/onnx/structure.hpp"
#include "graph/operators.hpp"

namespace archcast::graph {

namespace {

constexpr std::int64_t open_size = std::numeric_limits<std::int64_t>::min();

constexpr int oldest_opset = 7;

int standard_opset(const onnx::ModelProto& model) {
  for (const onnx::OperatorSetIdProto& opset : model.opset_import()) {
    if (!opset.domain().empty() && opset.domain() != "ai.onnx") continue;
    if (opset.version() < oldest_opset)
      fail("its opset is {}, and the oldest that is read is {}; convert it with onnx.version_converter",
           opset.version(), oldest_opset);
    return static_cast<int>(std::min<std::int64_t>(opset.version(), 1000));
  }
  return oldest_opset;
}

void check_shape(const std::string& name, const Shape& shape) {
  const auto is_impossible = [](std::int64_t size) { return size < 0 || size > limits::tensor_elements; };
  if (std::ranges::any_of(shape, is_impossible) || shape.size() > limits::array_depth ||
      count_elements(shape) > limits::tensor_elements)
    fail("the tensor {} would have the impossible shape {:.100}", excerpt(name), format_shape(shape));
}

bool is_guessed(const Value* value) { return value != nullptr && value->guessed; }

}  // namespace

GraphReader::GraphReader(const onnx::ModelProto& model, const Path& file, const GivenInputs& given)
    : graph_(model.graph()),
      given_(given),
      storage_(file),
      opset_(standard_opset(model)),
      fixed_(fix_inputs(graph_, given.shapes, given.sample.get())) {}

Graph GraphReader::read() {
  fixed_.check_complete();
  Graph& network = traced_.network;
  network.given_shapes = fixed_.applied;
  network.sample = given_.sample;
  network.is_static = fixed_.is_static;
  const auto weights = weight_inputs(graph_);
  for (const onnx::ValueInfoProto& input : graph_.input()) {
    if (!weights.contains(input.name())) continue;
    define_stored(&input, input.name(), {input.type().tensor_type().elem_type(), declared_shape(input.type())});
    network.has_weights = false;
  }
  for (const DeclaredInput& input : fixed_.inputs) define_input(input);
  network.outputs = visit(graph_);
  // What leaves a branch or a loop still has its name from within that.
  for (int at = 0; at < graph_.output_size(); ++at) {
    const int id = network.outputs[at];
    if (std::ranges::count(network.inputs, id) == 0) network.tensors[id].name = graph_.output(at).name();
  }
  fuse_quantised(traced_);
  return prune(std::move(traced_));
}

std::vector<int> GraphReader::visit(const onnx::GraphProto& graph) {
  for (const auto* infos : {&graph.value_info(), &graph.output()}) {
    for (const onnx::ValueInfoProto& info : *infos) declared_[info.name()] = &info.type();
  }
  for (const onnx::TensorProto& tensor : graph.initializer()) define_stored(&tensor, tensor.name(), value_of(tensor));
  for (const onnx::SparseTensorProto& sparse : graph.sparse_initializer()) {
    value_of(sparse.indices());
    define_stored(&sparse, sparse.values().name(),
                  {value_of(sparse.values()).data_type, {sparse.dims().begin(), sparse.dims().end()}});
  }
  for (const onnx::NodeProto* node : running_order(graph))
    with_place([&] { return describe_node(*node); }, [&] { visit(*node); });
  std::vector<int> outputs;
  for (const onnx::ValueInfoProto& output : graph.output()) outputs.push_back(find(output.name()));
  return outputs;
}

void GraphReader::visit(const onnx::NodeProto& node) {
  count_visit();
  if (node.output().empty()) return;
  if (!std::ranges::all_of(node.op_type(), [](unsigned char letter) { return letter >= ' ' && letter < 127; }))
    fail("its type is not plain text");
  check_attributes(node);
  if (std::vector<onnx::NodeProto> parts = split_fused(node); !parts.empty()) {
    for (onnx::NodeProto& part : parts) visit(parts_.emplace_back(std::move(part)));
    return;
  }
  NodeInputs inputs;
  for (const std::string& name : node.input()) {
    inputs.ids.push_back(name.empty() ? Tensor::none : find(name));
    inputs.values.push_back(name.empty() ? nullptr : &values_[inputs.ids.back()]);
  }
  const std::string_view type = is_standard(node) ? std::string_view(node.op_type()) : "";
  if (type == "Constant") return define_constant(node);
  if ((type == "If" && take_branch(node, inputs.values)) || (type == "Loop" && unroll_loop(node, inputs)) ||
      (type == "Scan" && unroll_scan(node, inputs)))
    return;
  for_each_subgraph(node, [&](const onnx::GraphProto& /*graph*/) {
    inputs.ids.resize(node.input_size());
    for (const std::string_view name : names_read_by(node)) {
      if (std::ranges::count(node.input(), name) == 0) inputs.ids.push_back(find(name));
    }
  });
  compute(node, inputs);
}

void GraphReader::compute(const onnx::NodeProto& node, const NodeInputs& inputs) {
  bool understood = true;
  std::vector<Value> results = results_of(node, inputs.values, understood);
  const bool reads_only_shape = is_standard(node) && (node.op_type() == "Shape" || node.op_type() == "Size");
  const auto is_constant = [&](int id) { return id == Tensor::none || traced_.network.tensors[id].constant; };
  const bool constant =
      reads_only_shape || (!node.op_type().starts_with("Random") && std::ranges::all_of(inputs.ids, is_constant));
  for (int at = 0; at < node.output_size(); ++at) check_shape(node.output(at), results[at].shape);
  std::vector<int> outputs;
  for (int at = 0; at < node.output_size(); ++at) {
    if (understood && is_standard(node) && count_elements(results[at].shape) <= limits::folded_elements)
      results[at].numbers = fold(node, inputs.values, results, at);
    if (!node.output(at).empty()) outputs.push_back(define(node.output(at), results[at], constant));
  }
  if (outputs.empty()) return;
  if (node.op_type() == "DequantizeLinear" && understood) traced_.dequantised[outputs.front()] = inputs.ids.front();

  // What rests on a guess is not folded away, so that the operator to blame stays in the graph.
  if (!constant || results.front().guessed) {
    add_operator(node, inputs, outputs, understood);
    note_needs(node, inputs, !understood && results.front().guessed);
    return;
  }
  if (reads_only_shape) return;
  for (const int output : outputs) traced_.computed_from[output] = inputs.ids;
  // ONNX's own test models have this in place of each weight.
  if (node.op_type() == "ConstantOfShape" && !inputs.ids.empty() && !traced_.computed_from.contains(inputs.ids.front()))
    traced_.stored.push_back(outputs.front());
}

void GraphReader::add_operator(const onnx::NodeProto& node, const NodeInputs& inputs, const std::vector<int>& outputs,
                               bool understood) {
  Graph& network = traced_.network;
  const auto largest = [&](const char* name) {
    const Shape values = ints_attribute(node, name);
    return values.empty() ? 1 : std::ranges::max(values);
  };
  Operator op{.name = node.name(),
              .type = node.op_type(),
              .inputs = in_standard_order(understood ? standard_form(node.op_type()).inputs : std::vector<int>(),
                                          inputs.ids, Tensor::none),
              .outputs = outputs,
              .kernel = ints_attribute(node, "kernel_shape"),
              .stride = largest("strides"),
              .dilation = largest("dilations"),
              .groups = int_attribute(node, "group", 1),
              .understood = understood && is_known_operator(node.op_type())};
  // A learned scale may start at zero too, but that has a shape.
  const auto is_plain_zero = [](const Value* value) { return single_number(value) == 0 && value->shape.empty(); };
  op.multiplies_by_zero = op.type == "Mul" && std::ranges::any_of(inputs.values, is_plain_zero);
  const Tensor* weights = network.input_of(op, 1);
  // An operator of another domain may have a known name, and only the file's word for its shapes.
  if (op.understood && standard_form(op.type).type.starts_with("Conv") && weights != nullptr &&
      weights->shape.size() > 2)
    op.kernel.assign(weights->shape.begin() + 2, weights->shape.end());
  if (const onnx::AttributeProto* mode = op.type == "Resize" ? find_attribute(node, "mode") : nullptr;
      mode != nullptr && mode->s() != "nearest")
    op.kernel = {mode->s() == "cubic" ? 4 : 2};
  if (const auto matrix = op.understood && weights != nullptr ? packed_matrix(node) : std::nullopt) {
    network.tensors[op.inputs[1]].shape = matrix->first;
    network.tensors[op.inputs[1]].type = {false, matrix->second};
  }
  if (op.understood && is_attention(op)) op.groups = attention_sizes(node, inputs.values).heads;
  if (op.understood) op.macs = macs_of(node, inputs.values, op);
  network.add(std::move(op));
}

double GraphReader::macs_of(const onnx::NodeProto& node, const Operands& inputs, const Operator& op) const {
  const Graph& network = traced_.network;
  if (is_attention(op)) return attention_sizes(node, inputs).macs();
  if (const std::vector<Value> plain = in_plain_layout(node, inputs);
      standard_form(op.type).type == "MatMul" && !plain.empty() && !plain.front().shape.empty())
    return network.tensors[op.outputs.front()].elements() * static_cast<double>(plain.front().shape.back());
  const onnx::AttributeProto* equation = find_attribute(node, "equation");
  const double macs = count_macs(network, op, equation != nullptr ? equation->s() : "");
  // A recurrent operator stops at the end of its longest sequence.
  const Value* lengths = macs > 0 && kind_of(network, op) == Kind::recurrent ? operand(inputs, 4) : nullptr;
  if (lengths == nullptr || !lengths->numbers || lengths->numbers->empty()) return macs;
  const auto steps = static_cast<double>(inputs[0]->shape.front());
  return macs / steps * std::clamp(static_cast<double>(std::ranges::max(*lengths->numbers)), 1.0, steps);
}

std::vector<Value> GraphReader::results_of(const onnx::NodeProto& node, const Operands& inputs,
                                           bool& understood) const {
  const bool guessed = std::ranges::any_of(inputs, is_guessed);
  std::vector<onnx::TypeProto> types(node.output_size());
  try {
    types = infer_types(node, inputs, opset_of(node, opset_));
  } catch (const UserError& error) {
    Strings shapes;
    for (const Value* input : inputs) shapes.push_back(input == nullptr ? "none" : format_shape(input->shape));
    // After a guess, the fault may be in that.
    if (!guessed)
      fail("{}. Its inputs are {}{}", error.what(), listing(shapes, "and"),
           fixed_.is_static ? "" : "; check the sizes that you gave the model");
  }
  std::vector<Value> results;
  for (int at = 0; at < node.output_size(); ++at) {
    const onnx::TypeProto::Tensor& inferred = types[at].tensor_type();
    Value& result = results.emplace_back(Value{inferred.elem_type(), {}, {}, guessed});
    for (const auto& size : inferred.shape().dim())
      result.shape.push_back(size.has_dim_value() ? size.dim_value() : open_size);
    if (inferred.has_shape() && std::ranges::count(result.shape, open_size) == 0) continue;
    const bool is_sure = complete_shape(result, inferred.has_shape(), node.output(at), operand(inputs, 0));
    // An output that is only kept for training, such as a dropout's mask, need have no shape.
    const bool is_spare = at > 0 && types.front().tensor_type().has_shape();
    understood = understood && (is_spare || (is_sure && inferred.elem_type() != onnx::TensorProto::UNDEFINED));
  }
  return results;
}

bool GraphReader::complete_shape(Value& result, bool has_rank, const std::string& name,
                                 const Value* first_input) const {
  const auto declared = declared_.find(name);
  if (result.data_type == onnx::TensorProto::UNDEFINED && declared != declared_.end())
    result.data_type = declared->second->tensor_type().elem_type();
  if (result.data_type == onnx::TensorProto::UNDEFINED && first_input != nullptr)
    result.data_type = first_input->data_type;
  if (const std::optional<Numbers> seen = observed(shape_output(name))) {
    result.shape.clear();
    std::ranges::transform(*seen, std::back_inserter(result.shape), to_integer);
    result.guessed = false;
  } else if (declared != declared_.end() && declared->second->tensor_type().has_shape()) {
    result.shape = declared_shape(*declared->second, fixed_.named_sizes);
    result.guessed = std::ranges::count(result.shape, -1) > 0;
  } else {
    if (first_input != nullptr && !has_rank) result.shape = first_input->shape;
    result.guessed = true;
  }
  for (std::int64_t& size : result.shape) size = size < 0 ? 1 : size;
  return !result.guessed;
}

void GraphReader::define_constant(const onnx::NodeProto& node) {
  if (node.attribute().empty()) fail("it has no value");
  const onnx::AttributeProto& given = node.attribute(0);
  Value value;
  if (given.has_t()) value = value_of(given.t());
  if (given.has_sparse_tensor())
    value.shape = {given.sparse_tensor().dims().begin(), given.sparse_tensor().dims().end()};
  if (given.name() == "value_int") value = {onnx::TensorProto::INT64, {}, Numbers(1, given.i())};
  if (given.name() == "value_float") value = {onnx::TensorProto::FLOAT, {}, Numbers(1, given.f())};
  if (given.name() == "value_ints")
    value = {onnx::TensorProto::INT64, {given.ints_size()}, Numbers(given.ints().begin(), given.ints().end())};
  if (given.name() == "value_floats")
    value = {onnx::TensorProto::FLOAT, {given.floats_size()}, Numbers(given.floats().begin(), given.floats().end())};
  define_stored(&node, node.output(0), std::move(value));
  traced_.computed_from[find(node.output(0))] = {};
}

void GraphReader::define_stored(const void* origin, const std::string& name, Value value) {
  if (const auto known = stored_ids_.find(origin); known != stored_ids_.end()) {
    ids_[name] = known->second;
    return;
  }
  traced_.stored.push_back(stored_ids_[origin] = define(name, std::move(value), true));
}

void GraphReader::check_attributes(const onnx::NodeProto& node) {
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (attribute.has_t()) note_storage(attribute.t());
    for (const onnx::TensorProto& tensor : attribute.tensors()) note_storage(tensor);
    if (attribute.has_sparse_tensor()) note_storage(attribute.sparse_tensor().values());
    if (attribute.has_sparse_tensor()) note_storage(attribute.sparse_tensor().indices());
  }
  for_each_subgraph(node, [&](const onnx::GraphProto& graph) {
    for (const onnx::TensorProto& tensor : graph.initializer()) note_storage(tensor);
    for (const onnx::NodeProto& inner : graph.node()) check_attributes(inner);
  });
}

Storage GraphReader::note_storage(const onnx::TensorProto& tensor) {
  const Storage storage = storage_.of(tensor);
  if (storage == Storage::absent) traced_.network.has_weights = false;
  if (storage == Storage::external) traced_.network.has_external_data = true;
  return storage;
}

Value GraphReader::value_of(const onnx::TensorProto& tensor) {
  Value value{tensor.data_type(), {tensor.dims().begin(), tensor.dims().end()}};
  const Storage storage = note_storage(tensor);
  // No shape is computed from a longer list of reals than the scales of a resize.
  const double count = count_elements(value.shape);
  if (count > (element_type(value.data_type).floating ? 2 * limits::array_depth : limits::folded_elements))
    return value;
  if (storage == Storage::here) value.numbers = read_numbers(tensor);
  if (storage == Storage::external) value.numbers = read_numbers(storage_.loaded(tensor));
  return value;
}

int GraphReader::define(const std::string& name, Value value, bool constant) {
  check_shape(name, value.shape);
  if (values_.size() == limits::graph_tensors)
    fail("it has over {} tensors, which is the limit", limits::graph_tensors);
  folded_ += value.numbers ? value.numbers->size() : 0;
  if (folded_ > limits::all_folded_elements)
    fail("its folded constants have over {} elements, which is the limit", limits::all_folded_elements);
  const int id = traced_.network.add(
      Tensor{name, value.shape, element_type(value.data_type), constant, Tensor::none, data_type_of(value.data_type)});
  values_.push_back(std::move(value));
  return ids_[name] = id;
}

int GraphReader::find(std::string_view name) const {
  const auto found = ids_.find(name);
  if (found == ids_.end()) fail("nothing gives the tensor {}", excerpt(name));
  return found->second;
}

void GraphReader::count_visit() {
  if (++visits_ > limits::graph_nodes)
    fail("with its loops written out it has over {} nodes, which is the limit", limits::graph_nodes);
}

Graph read_onnx(const Path& file, const GivenInputs& given) {
  google::protobuf::Arena arena;
  onnx::ModelProto& model = parse_model_without_weights(file, arena);
  inline_functions(model);
  return GraphReader(model, file, given).read();
}

std::vector<DeclaredInput> read_declared_inputs(const Path& file, const InputShapes& shapes) {
  google::protobuf::Arena arena;
  return fix_inputs(parse_model_without_weights(file, arena).graph(), shapes).inputs;
}

}  // namespace archcast::graph
