#include "graph/onnx/reading.hpp"

#include <algorithm>
#include <deque>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "graph/onnx/folding.hpp"
#include "graph/onnx/inference.hpp"
#include "graph/onnx/parsing.hpp"
#include "graph/onnx/proto.hpp"
#include "graph/onnx/pruning.hpp"
#include "graph/onnx/storage.hpp"
#include "graph/onnx/structure.hpp"
#include "graph/operators.hpp"

namespace archcast::graph {
namespace {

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

class GraphReader {
 public:
  GraphReader(const onnx::ModelProto& model, const Path& file, const InputShapes& shapes)
      : graph_(model.graph()), storage_(file), opset_(standard_opset(model)), fixed_(fix_inputs(graph_, shapes)) {}

  Graph read() {
    Graph& network = traced_.network;
    network.given_shapes = fixed_.applied;
    network.is_static = fixed_.is_static;
    const auto weights = weight_inputs(graph_);
    for (const onnx::ValueInfoProto& input : graph_.input()) {
      if (!weights.contains(input.name())) continue;
      traced_.stored.push_back(
          define(input.name(), {input.type().tensor_type().elem_type(), declared_shape(input.type())}, true));
      network.has_weights = false;
    }
    for (const auto& [input, shape] : fixed_.inputs)
      network.inputs.push_back(define(input->name(), {input->type().tensor_type().elem_type(), shape}, false));
    network.outputs = visit(graph_);
    return prune(std::move(traced_));
  }

 private:
  /// Returns the graph's outputs.
  std::vector<int> visit(const onnx::GraphProto& graph) {
    for (const auto* infos : {&graph.value_info(), &graph.output()}) {
      for (const onnx::ValueInfoProto& info : *infos) declared_[info.name()] = &info.type();
    }
    for (const onnx::TensorProto& tensor : graph.initializer())
      traced_.stored.push_back(define(tensor.name(), value_of(tensor), true));
    for (const onnx::SparseTensorProto& sparse : graph.sparse_initializer()) {
      const Value dense{value_of(sparse.values()).data_type, {sparse.dims().begin(), sparse.dims().end()}};
      value_of(sparse.indices());
      traced_.stored.push_back(define(sparse.values().name(), dense, true));
    }
    for (const onnx::NodeProto* node : running_order(graph))
      with_place([&] { return describe_node(*node); }, [&] { visit(*node); });
    std::vector<int> outputs;
    for (const onnx::ValueInfoProto& output : graph.output()) outputs.push_back(find(output.name()));
    return outputs;
  }

  void visit(const onnx::NodeProto& node) {
    if (node.output().empty()) return;
    if (!std::ranges::all_of(node.op_type(), [](unsigned char letter) { return letter >= ' ' && letter < 127; }))
      fail("its type is not plain text");
    std::vector<int> ids;
    Operands inputs;
    for (const std::string& name : node.input()) {
      ids.push_back(name.empty() ? Tensor::none : find(name));
      inputs.push_back(name.empty() ? nullptr : &values_[ids.back()]);
    }
    check_attributes(node);
    if (is_standard(node) && node.op_type() == "Constant") return define_constant(node);
    if (is_standard(node) && node.op_type() == "If" && take_branch(node, inputs)) return;
    for_each_subgraph(node, [&](const onnx::GraphProto& /*graph*/) {
      ids.clear();
      for (const std::string_view name : names_read_by(node)) ids.push_back(find(name));
    });

    bool understood = true;
    std::vector<Value> results = results_of(node, inputs, understood);
    const bool reads_only_shape = is_standard(node) && (node.op_type() == "Shape" || node.op_type() == "Size");
    const bool constant =
        reads_only_shape || (!node.op_type().starts_with("Random") && std::ranges::all_of(ids, [&](int id) {
          return id == Tensor::none || traced_.network.tensors[id].constant;
        }));
    for (int at = 0; at < node.output_size(); ++at) check_shape(node.output(at), results[at].shape);
    std::vector<int> outputs;
    for (int at = 0; at < node.output_size(); ++at) {
      if (constant && understood && is_standard(node) && count_elements(results[at].shape) <= limits::folded_elements)
        results[at].numbers = fold(node, inputs, results, at);
      if (!node.output(at).empty()) outputs.push_back(define(node.output(at), results[at], constant));
    }
    if (outputs.empty() || (reads_only_shape && !guessed_constants_.contains(ids.empty() ? Tensor::none : ids.front())))
      return;
    // A constant's node is folded away, so a guess at its shape is charged to the operator that reads it.
    const bool reads_a_guess = std::ranges::any_of(ids, [&](int id) { return guessed_constants_.contains(id); });
    if (!constant) return add_operator(node, ids, outputs, understood && !reads_a_guess);
    if (reads_a_guess || (!understood && results.front().guessed))
      guessed_constants_.insert(outputs.begin(), outputs.end());
    for (const int output : outputs) traced_.computed_from[output] = ids;
    // ONNX's own test models have this in place of each weight.
    if (node.op_type() == "ConstantOfShape" && !ids.empty() && !traced_.computed_from.contains(ids.front()))
      traced_.stored.push_back(outputs.front());
  }

  void add_operator(const onnx::NodeProto& node, const std::vector<int>& inputs, const std::vector<int>& outputs,
                    bool understood) {
    Graph& network = traced_.network;
    const auto largest = [&](const char* name) {
      const Shape values = ints_attribute(node, name);
      return values.empty() ? 1 : std::ranges::max(values);
    };
    Operator op{.name = node.name(),
                .type = node.op_type(),
                .inputs = in_standard_order(understood ? standard_form(node.op_type()).inputs : std::vector<int>(),
                                            inputs, Tensor::none),
                .outputs = outputs,
                .kernel = ints_attribute(node, "kernel_shape"),
                .stride = largest("strides"),
                .dilation = largest("dilations"),
                .groups = int_attribute(node, "group", 1),
                .understood = understood && is_known_operator(node.op_type())};
    const Tensor* weights = network.input_of(op, 1);
    if (op.understood && standard_form(op.type).type.starts_with("Conv"))
      op.kernel.assign(weights->shape.begin() + 2, weights->shape.end());
    const onnx::AttributeProto* equation = find_attribute(node, "equation");
    if (op.understood) op.macs = count_macs(network, op, equation != nullptr ? equation->s() : "");
    network.add(std::move(op));
  }

  /// Where the library gives no shape, this takes the one that the file declares, or else guesses.
  std::vector<Value> results_of(const onnx::NodeProto& node, const Operands& inputs, bool& understood) const {
    const bool guessed =
        std::ranges::any_of(inputs, [](const Value* input) { return input != nullptr && input->guessed; });
    std::vector<onnx::TypeProto> types(node.output_size());
    try {
      types = infer_types(node, inputs, opset_);
    } catch (const UserError& error) {
      Strings shapes;
      for (const Value* input : inputs) shapes.push_back(input == nullptr ? "none" : format_shape(input->shape));
      // After a guess, the fault may be in that.
      if (!guessed)
        fail("{}. Its inputs are {}{}", error.what(), listing(shapes, "and"),
             fixed_.is_static ? "" : "; check the sizes that you gave the model");
    }
    const Value* first = inputs.empty() ? nullptr : inputs.front();
    std::vector<Value> results;
    for (int at = 0; at < node.output_size(); ++at) {
      const onnx::TypeProto::Tensor& inferred = types[at].tensor_type();
      Value& result = results.emplace_back(Value{inferred.elem_type(), {}, {}, guessed});
      for (const auto& size : inferred.shape().dim())
        result.shape.push_back(size.has_dim_value() ? size.dim_value() : open_size);
      if (inferred.has_shape() && std::ranges::count(result.shape, open_size) == 0) continue;
      // An output that is only kept for training, such as a dropout's mask, need have no shape.
      const bool is_spare = at > 0 && types.front().tensor_type().has_shape();
      understood = understood && is_spare;
      guess_shape(result, inferred.has_shape(), node.output(at), first);
    }
    return results;
  }

  void guess_shape(Value& result, bool has_rank, const std::string& name, const Value* first_input) const {
    const auto declared = declared_.find(name);
    if (declared != declared_.end() && declared->second->tensor_type().has_shape()) {
      result.data_type = declared->second->tensor_type().elem_type();
      result.shape = declared_shape(*declared->second, fixed_.named_sizes);
      result.guessed = std::ranges::count(result.shape, -1) > 0;
    } else {
      if (first_input != nullptr && result.data_type == onnx::TensorProto::UNDEFINED)
        result.data_type = first_input->data_type;
      if (first_input != nullptr && !has_rank) result.shape = first_input->shape;
      result.guessed = true;
    }
    for (std::int64_t& size : result.shape) size = size < 0 ? 1 : size;
  }

  /// Follows an If whose condition is a constant. False for any other.
  bool take_branch(const onnx::NodeProto& node, const Operands& inputs) {
    const Value* condition = inputs.empty() ? nullptr : inputs.front();
    if (condition == nullptr || !condition->numbers || condition->numbers->size() != 1) return false;
    const auto* branch = find_attribute(node, condition->numbers->front() != 0 ? "then_branch" : "else_branch");
    if (branch == nullptr || branch->g().output_size() != node.output_size()) fail("its branch does not fit it");
    const std::vector<int> outputs = visit(branch->g());
    for (int at = 0; at < node.output_size(); ++at) ids_[node.output(at)] = outputs[at];
    return true;
  }

  void define_constant(const onnx::NodeProto& node) {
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
    const int id = define(node.output(0), std::move(value), true);
    traced_.computed_from[id] = {};
    traced_.stored.push_back(id);
  }

  /// Every tensor in an attribute must keep to the model's folder too, since a runtime would open it.
  void check_attributes(const onnx::NodeProto& node) {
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

  Storage note_storage(const onnx::TensorProto& tensor) {
    const Storage storage = storage_.of(tensor);
    if (storage == Storage::absent) traced_.network.has_weights = false;
    if (storage == Storage::external) traced_.network.has_external_data = true;
    return storage;
  }

  Value value_of(const onnx::TensorProto& tensor) {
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

  int define(const std::string& name, Value value, bool constant) {
    check_shape(name, value.shape);
    if (values_.size() == limits::graph_tensors)
      fail("it has over {} tensors, which is the limit", limits::graph_tensors);
    folded_ += value.numbers ? value.numbers->size() : 0;
    if (folded_ > limits::all_folded_elements)
      fail("its folded constants have over {} elements, which is the limit", limits::all_folded_elements);
    const int id = traced_.network.add(Tensor{name, value.shape, element_type(value.data_type), constant});
    values_.push_back(std::move(value));
    return ids_[name] = id;
  }

  int find(std::string_view name) const {
    const auto found = ids_.find(name);
    if (found == ids_.end()) fail("nothing gives the tensor {}", excerpt(name));
    return found->second;
  }

  static constexpr std::int64_t open_size = std::numeric_limits<std::int64_t>::min();

  const onnx::GraphProto& graph_;
  TensorStorage storage_;
  int opset_;
  FixedInputs fixed_;
  TracedNetwork traced_;
  std::deque<Value> values_;  ///< For each of the network's tensors.
  std::unordered_map<std::string_view, int> ids_;
  std::unordered_map<std::string_view, const onnx::TypeProto*> declared_;
  std::unordered_set<int> guessed_constants_;
  std::size_t folded_ = 0;
};

}  // namespace

Graph read_onnx(const Path& file, const InputShapes& shapes) {
  google::protobuf::Arena arena;
  onnx::ModelProto& model = parse_model_without_weights(file, arena);
  inline_functions(model);
  return GraphReader(model, file, shapes).read();
}

}  // namespace archcast::graph
