// Follows an If into the branch that runs, and writes out each step of a Loop or a Scan.
#include <algorithm>
#include <cmath>
#include "core/error.hpp"
#include "graph/onnx/proto.hpp"
#include "graph/onnx/reader.hpp"

namespace archcast::graph {

namespace {

const onnx::GraphProto& body_of(const onnx::NodeProto& node, int inputs, int outputs) {
  const onnx::AttributeProto* body = find_attribute(node, "body");
  if (body == nullptr || body->g().input_size() != inputs || body->g().output_size() != outputs)
    fail("its body does not fit it");
  return body->g();
}

/// The entry of a list of axes, or 0 if it has none. A negative one counts from the end.
std::ptrdiff_t listed_axis(const Shape& axes, std::size_t at, std::ptrdiff_t rank) {
  const std::int64_t axis = at < axes.size() ? axes[at] : 0;
  if (axis < -rank || axis >= rank) fail("it has no axis {}", axis);
  return axis < 0 ? axis + rank : axis;
}

}  // namespace

std::optional<Numbers> GraphReader::observed(const std::string& name) const {
  const auto found = given_.observed.find(name);
  return found == given_.observed.end() ? std::nullopt : read_numbers(found->second);
}

bool GraphReader::take_branch(const onnx::NodeProto& node, const Operands& inputs) {
  std::optional<Number> condition = single_number(operand(inputs, 0));
  if (const auto seen = observed(condition_output(node)); seen && seen->size() == 1) condition = seen->front();
  if (!condition) return false;
  const auto* branch = find_attribute(node, *condition != 0 ? "then_branch" : "else_branch");
  if (branch == nullptr || branch->g().output_size() != node.output_size()) fail("its branch does not fit it");
  const std::vector<int> outputs = visit(branch->g());
  for (int at = 0; at < node.output_size(); ++at) ids_[node.output(at)] = outputs[at];
  return true;
}

std::vector<int> GraphReader::run_body(const onnx::GraphProto& body, const std::vector<int>& arguments) {
  count_visit();
  if (std::ranges::count(arguments, Tensor::none) > 0) fail("it lacks an input");
  for (int at = 0; at < body.input_size(); ++at) ids_[body.input(at).name()] = arguments[at];
  return visit(body);
}

bool GraphReader::unroll_loop(const onnx::NodeProto& node, const NodeInputs& inputs) {
  const int carried = node.input_size() - 2;
  if (carried < 0 || node.output_size() < carried) fail("it lacks an input or an output");
  const onnx::GraphProto& body = body_of(node, node.input_size(), node.output_size() + 1);
  std::optional<Number> most = inputs.values[0] == nullptr ? INFINITY : single_number(inputs.values[0]);
  std::optional<Number> goes_on = inputs.values[1] == nullptr ? 1 : single_number(inputs.values[1]);
  const std::optional<Numbers> seen = observed(shape_output(steps_output(node)));
  if (seen && !seen->empty()) most = seen->front();
  if (!most) return false;

  std::vector<int> state(inputs.ids.begin() + 2, inputs.ids.end());
  std::vector<std::vector<int>> steps;
  while (steps.size() < *most && (seen || goes_on != 0)) {
    if (!seen && !goes_on) return false;
    const auto scalar = [&](int at, int type, Number number) {
      return define(body.input(at).name(),
                    {type, Shape(declared_shape(body.input(at).type()).size(), 1), Numbers{number}}, true);
    };
    state.insert(state.begin(),
                 {scalar(0, onnx::TensorProto::INT64, steps.size()), scalar(1, onnx::TensorProto::BOOL, 1)});
    const std::vector<int> results = run_body(body, state);
    goes_on = single_number(&values_[results.front()]);
    state.assign(results.begin() + 1, results.begin() + 1 + carried);
    steps.emplace_back(results.begin() + 1 + carried, results.end());
  }
  finish_loop(node, body, state, steps, {});
  return true;
}

bool GraphReader::unroll_scan(const onnx::NodeProto& node, const NodeInputs& inputs) {
  constexpr int without_batches = 9;
  if (opset_ < without_batches) return false;
  const std::int64_t scanned = int_attribute(node, "num_scan_inputs", 0);
  if (scanned < 1 || scanned > node.input_size() || node.output_size() < node.input_size() - scanned ||
      std::ranges::count(inputs.ids, Tensor::none) > 0)
    fail("it lacks an input or an output");
  const std::int64_t carried = node.input_size() - scanned;
  const onnx::GraphProto& body = body_of(node, node.input_size(), node.output_size());
  const auto axis_of_input = [&](std::int64_t at) {
    return listed_axis(ints_attribute(node, "scan_input_axes"), at - carried, std::ssize(inputs.values[at]->shape));
  };

  std::vector<int> state(inputs.ids.begin(), inputs.ids.begin() + carried);
  std::vector<std::vector<int>> steps;
  while (steps.size() < inputs.values[carried]->shape[axis_of_input(carried)]) {
    for (std::int64_t at = carried; at < node.input_size(); ++at) {
      Value slice{inputs.values[at]->data_type, inputs.values[at]->shape};
      slice.shape.erase(slice.shape.begin() + axis_of_input(at));
      state.push_back(define(body.input(static_cast<int>(at)).name(), slice, false));
      traced_.network.add(
          Operator{.name = node.name(), .type = "Slice", .inputs = {inputs.ids[at]}, .outputs = {state.back()}});
    }
    const std::vector<int> results = run_body(body, state);
    state.assign(results.begin(), results.begin() + carried);
    steps.emplace_back(results.begin() + carried, results.end());
  }
  finish_loop(node, body, state, steps, ints_attribute(node, "scan_output_axes"));
  return true;
}

void GraphReader::finish_loop(const onnx::NodeProto& node, const onnx::GraphProto& body, const std::vector<int>& state,
                              const std::vector<std::vector<int>>& steps, const Shape& axes) {
  if (std::ranges::count(state, Tensor::none) > 0) fail("it lacks an input");
  const auto carried = static_cast<int>(state.size());
  for (int at = 0; at < carried; ++at) ids_[node.output(at)] = state[at];
  for (int at = carried; at < node.output_size(); ++at) {
    std::vector<int> parts;
    for (const std::vector<int>& step : steps) parts.push_back(step[at - carried]);
    const onnx::TypeProto& declared = body.output(body.output_size() - node.output_size() + at).type();
    Value joined =
        parts.empty() ? Value{declared.tensor_type().elem_type(), declared_shape(declared)} : values_[parts.front()];
    std::ranges::replace(joined.shape, -1, 0);
    joined.shape.insert(joined.shape.begin() + listed_axis(axes, at - carried, std::ssize(joined.shape) + 1),
                        std::ssize(steps));
    joined.numbers.reset();
    const int result = define(node.output(at), joined, false);
    traced_.network.add(Operator{.name = node.name(), .type = "Concat", .inputs = parts, .outputs = {result}});
  }
}

}  // namespace archcast::graph
