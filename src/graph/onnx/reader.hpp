#pragma once

#include <deque>
#include <unordered_map>
#include "graph/onnx/interface.hpp"
#include "graph/onnx/pruning.hpp"
#include "graph/onnx/storage.hpp"
#include "graph/onnx/value.hpp"

namespace archcast::graph {

/// Visits a model's nodes in order, and works out every shape. Its methods for subgraphs are in control_flow.cpp, and
/// those for the values of inputs in input_values.cpp.
class GraphReader {
 public:
  GraphReader(const onnx::ModelProto& model, const Path& file, const GivenInputs& given);

  Graph read();

 private:
  /// A node's inputs, with Tensor::none and null for one that is left out.
  struct NodeInputs {
    std::vector<int> ids;
    Operands values;
  };

  /// Returns the graph's outputs.
  std::vector<int> visit(const onnx::GraphProto& graph);
  void visit(const onnx::NodeProto& node);
  void compute(const onnx::NodeProto& node, const NodeInputs& inputs);
  void add_operator(const onnx::NodeProto& node, const NodeInputs& inputs, const std::vector<int>& outputs,
                    bool understood);
  double macs_of(const onnx::NodeProto& node, const Operands& inputs, const Operator& op) const;
  /// Where the library gives no shape, this takes the one that a run gave or the file declares, or else guesses.
  std::vector<Value> results_of(const onnx::NodeProto& node, const Operands& inputs, bool& understood) const;
  /// False if it had to guess.
  bool complete_shape(Value& result, bool has_rank, const std::string& name, const Value* first_input) const;

  /// Each of these is false if what the node does depends on values that are not known.
  bool take_branch(const onnx::NodeProto& node, const Operands& inputs);
  bool unroll_loop(const onnx::NodeProto& node, const NodeInputs& inputs);
  bool unroll_scan(const onnx::NodeProto& node, const NodeInputs& inputs);
  std::vector<int> run_body(const onnx::GraphProto& body, const std::vector<int>& arguments);
  /// Names a loop's last state, and joins what each step gave along `axes`.
  void finish_loop(const onnx::NodeProto& node, const onnx::GraphProto& body, const std::vector<int>& state,
                   const std::vector<std::vector<int>>& steps, const Shape& axes);
  /// What the observing run gave under this name.
  std::optional<Numbers> observed(const std::string& name) const;

  void define_input(const DeclaredInput& input);
  /// Notes what the last operator needs of the values of the model's inputs.
  void note_needs(const onnx::NodeProto& node, const NodeInputs& inputs, bool is_guessed);
  /// Has the input behind the tensor filled with this number, if the user gave it no values. False if the tensor is
  /// computed in a way that cannot be followed back.
  bool fill_with(int id, double number);

  void define_constant(const onnx::NodeProto& node);
  /// A tensor that the file holds. One in a loop is defined once.
  void define_stored(const void* origin, const std::string& name, Value value);
  /// Every tensor in an attribute must keep to the model's folder too, since a runtime would open it.
  void check_attributes(const onnx::NodeProto& node);
  Storage note_storage(const onnx::TensorProto& tensor);
  Value value_of(const onnx::TensorProto& tensor);
  int define(const std::string& name, Value value, bool constant);
  int find(std::string_view name) const;
  void count_visit();

  const onnx::GraphProto& graph_;
  const GivenInputs& given_;
  TensorStorage storage_;
  int opset_;
  FixedInputs fixed_;
  TracedNetwork traced_;
  std::deque<Value> values_;  ///< For each of the network's tensors.
  std::unordered_map<std::string_view, int> ids_;
  std::unordered_map<std::string_view, const onnx::TypeProto*> declared_;
  std::unordered_map<const void*, int> stored_ids_;
  std::deque<onnx::NodeProto> parts_;  ///< Of fused nodes. They own names that `ids_` refers to.
  std::size_t folded_ = 0;
  std::size_t visits_ = 0;
};

/// What observing_model() calls its further outputs.
inline std::string shape_output(const std::string& tensor) { return "archcast/shape/" + tensor; }
inline std::string condition_output(const onnx::NodeProto& branch) { return "archcast/condition/" + branch.output(0); }
inline std::string steps_output(const onnx::NodeProto& loop) { return "archcast/steps/" + loop.output(0); }

}  // namespace archcast::graph
