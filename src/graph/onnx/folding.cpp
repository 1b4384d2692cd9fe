#include "graph/onnx/folding.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <unordered_map>

#include "core/error.hpp"
#include "core/text.hpp"
#include "graph/onnx/proto.hpp"

namespace archcast::graph {
namespace {

/// A position in a tensor, with an entry for each axis.
using Index = Shape;

/// Throws a UserError for a position that the value does not have.
Number element_at(const Value& value, const Index& index) {
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < value.shape.size(); ++axis) {
    if (index.size() != value.shape.size() || index[axis] < 0 || index[axis] >= value.shape[axis])
      fail("it reads beyond a constant of the shape {}", format_shape(value.shape));
    offset = (offset * value.shape[axis]) + index[axis];
  }
  return value.numbers->at(offset);
}

/// Repeats the value along each axis on which the index goes beyond it, which both broadcasts and tiles.
Number repeated_at(const Value& value, const Index& index) {
  Index own(index.end() - std::min(std::ssize(index), std::ssize(value.shape)), index.end());
  for (std::size_t axis = 0; axis < own.size(); ++axis) own[axis] %= std::max<std::int64_t>(value.shape[axis], 1);
  return element_at(value, own);
}

/// Calls `element` with each position of the shape, in row-major order.
Numbers tabulate(const Shape& shape, const std::function<Number(Index)>& element) {
  Numbers numbers(static_cast<std::size_t>(count_elements(shape)));
  Index index(shape.size());
  for (Number& number : numbers) {
    number = element(index);
    // The index counts up like an odometer.
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      if (++index[axis] < shape[axis]) break;
      index[axis] = 0;
    }
  }
  return numbers;
}

/// Counts a negative axis from the end.
std::size_t axis_of(std::int64_t axis, const Shape& shape) {
  if (axis < -std::ssize(shape) || axis >= std::ssize(shape)) fail("it has no axis {}", axis);
  return axis < 0 ? axis + shape.size() : axis;
}

/// Operators that combine their inputs element by element. Those with one input are given it twice.
using Combine = Number (*)(Number, Number);
const std::unordered_map<std::string_view, Combine>& arithmetic() {
  static const std::unordered_map<std::string_view, Combine> operators{
      {"Add", [](Number a, Number b) { return a + b; }},
      {"Sub", [](Number a, Number b) { return a - b; }},
      {"Mul", [](Number a, Number b) { return a * b; }},
      {"Div", [](Number a, Number b) { return a / b; }},
      {"Pow", [](Number a, Number b) { return std::pow(a, b); }},
      {"Mod", [](Number a, Number b) { return a - (b * std::floor(a / b)); }},
      {"Min", [](Number a, Number b) { return std::min(a, b); }},
      {"Max", [](Number a, Number b) { return std::max(a, b); }},
      {"Equal", [](Number a, Number b) -> Number { return a == b; }},
      {"Less", [](Number a, Number b) -> Number { return a < b; }},
      {"Greater", [](Number a, Number b) -> Number { return a > b; }},
      {"LessOrEqual", [](Number a, Number b) -> Number { return a <= b; }},
      {"GreaterOrEqual", [](Number a, Number b) -> Number { return a >= b; }},
      {"And", [](Number a, Number b) -> Number { return a != 0 && b != 0; }},
      {"Or", [](Number a, Number b) -> Number { return a != 0 || b != 0; }},
      {"Xor", [](Number a, Number b) -> Number { return (a != 0) != (b != 0); }},
      {"Not", [](Number a, Number) -> Number { return a == 0; }},
      {"Neg", [](Number a, Number) { return -a; }},
      {"Abs", [](Number a, Number) { return std::abs(a); }},
      {"Sign", [](Number a, Number) -> Number { return (a > 0) - (a < 0); }},
      {"Relu", [](Number a, Number) { return std::max<Number>(a, 0); }},
      {"Floor", [](Number a, Number) { return std::floor(a); }},
      {"Ceil", [](Number a, Number) { return std::ceil(a); }},
      {"Round", [](Number a, Number) { return std::nearbyint(a); }},
      {"Sqrt", [](Number a, Number) { return std::sqrt(a); }},
      {"Reciprocal", [](Number a, Number) { return 1 / a; }}};
  return operators;
}

/// One output of a node whose inputs all have their numbers.
class Folder {
 public:
  Folder(const onnx::NodeProto& node, const Operands& inputs, const Shape& shape)
      : node_(node), inputs_(inputs), first_(*inputs.front()), shape_(shape) {}

  Numbers combine(Combine operation) const {
    if (int_attribute(node_, "fmod", 0) != 0) operation = [](Number a, Number b) { return std::fmod(a, b); };
    return tabulate(shape_, [&](const Index& index) {
      Number result = repeated_at(first_, index);
      for (std::size_t at = inputs_.size() > 1 ? 1 : 0; at < inputs_.size(); ++at)
        result = operation(result, repeated_at(input(at), index));
      return result;
    });
  }

  /// Only a reduction to one number.
  std::optional<Numbers> reduce(Combine operation) const {
    const Numbers& all = *first_.numbers;
    if (all.empty() || count_elements(shape_) != 1) return std::nullopt;
    return Numbers{std::accumulate(all.begin() + 1, all.end(), all.front(), operation)};
  }

  Numbers repeat() const {
    return tabulate(shape_, [&](const Index& index) { return repeated_at(first_, index); });
  }

  Numbers where() const {
    return tabulate(
        shape_, [&](const Index& index) { return repeated_at(input(repeated_at(first_, index) != 0 ? 1 : 2), index); });
  }

  Numbers clip() const {
    const auto bound = [&](std::size_t at, const char* name, Number none) -> Number {
      const onnx::AttributeProto* attribute = find_attribute(node_, name);
      return has_input(at) ? repeated_at(input(at), Index(input(at).shape.size()))
                           : (attribute != nullptr ? attribute->f() : none);
    };
    Numbers numbers = *first_.numbers;
    for (Number& number : numbers)
      number = std::min(std::max(number, bound(1, "min", -INFINITY)), bound(2, "max", INFINITY));
    return numbers;
  }

  Numbers range() const {
    return tabulate(shape_, [&](const Index& index) {
      return element_at(first_, {0}) + (index.at(0) * element_at(input(2), {0}));
    });
  }

  std::optional<Numbers> constant_of_shape() const {
    const onnx::AttributeProto* attribute = find_attribute(node_, "value");
    const auto value = attribute != nullptr ? read_numbers(attribute->t()) : Numbers{0};
    if (!value || value->empty()) return std::nullopt;
    return Numbers(static_cast<std::size_t>(count_elements(shape_)), value->front());
  }

  Numbers concat() const {
    const std::size_t axis = axis_of(int_attribute(node_, "axis", 0), shape_);
    return tabulate(shape_, [&](Index index) {
      std::size_t part = 0;
      while (index[axis] >= input(part).shape.at(axis)) index[axis] -= input(part++).shape[axis];
      return element_at(input(part), index);
    });
  }

  /// `earlier` are the outputs before this one.
  Numbers split(std::span<const Value> earlier) const {
    const std::size_t axis = axis_of(int_attribute(node_, "axis", 0), shape_);
    return tabulate(shape_, [&](Index index) {
      for (const Value& part : earlier) index[axis] += part.shape.at(axis);
      return element_at(first_, index);
    });
  }

  Numbers gather() const {
    const auto axis = static_cast<std::ptrdiff_t>(axis_of(int_attribute(node_, "axis", 0), first_.shape));
    return tabulate(shape_, [&](Index index) {
      // The axes of the indices stand where the gathered one stood.
      const auto from = index.begin() + axis;
      const auto to = from + std::ssize(input(1).shape);
      const std::int64_t picked = to_integer(element_at(input(1), {from, to}));
      index.insert(index.erase(from, to), picked < 0 ? picked + first_.shape[axis] : picked);
      return element_at(first_, index);
    });
  }

  Numbers slice() const {
    const Shape starts = list(1, "starts");
    const Shape axes = list(3, "axes");
    const Shape steps = list(4, "steps");
    return tabulate(shape_, [&](Index index) {
      for (std::size_t at = 0; at < starts.size(); ++at) {
        const std::size_t axis = axis_of(axes.empty() ? static_cast<std::int64_t>(at) : axes.at(at), shape_);
        const std::int64_t size = first_.shape.at(axis);
        const std::int64_t start = std::clamp<std::int64_t>(starts[at] < 0 ? starts[at] + size : starts[at], 0,
                                                            std::max<std::int64_t>(size - 1, 0));
        index[axis] = to_integer(start + (Number{1} * index[axis] * (steps.empty() ? 1 : steps.at(at))));
      }
      return element_at(first_, index);
    });
  }

  Numbers transpose() const {
    const Shape order = ints_attribute(node_, "perm");
    return tabulate(shape_, [&](const Index& index) {
      Index source(index.rbegin(), index.rend());
      for (std::size_t axis = 0; axis < order.size(); ++axis) source.at(order[axis]) = index.at(axis);
      return element_at(first_, source);
    });
  }

 private:
  bool has_input(std::size_t at) const { return at < inputs_.size() && inputs_[at] != nullptr; }

  const Value& input(std::size_t at) const {
    if (!has_input(at)) fail("it lacks input {}", at + 1);
    return *inputs_[at];
  }

  /// Newer opsets have as an input what older ones have as an attribute.
  Shape list(std::size_t at, const char* attribute) const {
    if (!has_input(at)) return ints_attribute(node_, attribute);
    Shape integers;
    std::ranges::transform(*input(at).numbers, std::back_inserter(integers), to_integer);
    return integers;
  }

  const onnx::NodeProto& node_;
  const Operands& inputs_;
  const Value& first_;
  const Shape& shape_;
};

Numbers sizes_of(const onnx::NodeProto& node, const Shape& shape) {
  const auto bound = [&](const char* name, std::int64_t fallback) {
    const std::int64_t axis = int_attribute(node, name, fallback);
    return std::clamp<std::int64_t>(axis < 0 ? axis + std::ssize(shape) : axis, 0, std::ssize(shape));
  };
  const std::int64_t start = bound("start", 0);
  return {shape.begin() + start, shape.begin() + std::max(start, bound("end", std::ssize(shape)))};
}

std::optional<Numbers> compute(const onnx::NodeProto& node, const Operands& inputs, const std::vector<Value>& results,
                               std::size_t output) {
  const std::string& type = node.op_type();
  if (inputs.empty() || inputs.front() == nullptr) return std::nullopt;
  if (type == "Shape") return sizes_of(node, inputs.front()->shape);
  if (type == "Size") return Numbers{count_elements(inputs.front()->shape)};
  static const Strings keeping{"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Cast", "CastLike"};
  if (position(keeping, type)) return inputs.front()->numbers;
  if (std::ranges::any_of(inputs, [](const Value* input) { return input != nullptr && !input->numbers; }))
    return std::nullopt;

  const Folder folder(node, inputs, results[output].shape);
  if (const auto found = arithmetic().find(type); found != arithmetic().end()) return folder.combine(found->second);
  if (type == "ReduceSum") return folder.reduce(arithmetic().at("Add"));
  if (type == "ReduceProd") return folder.reduce(arithmetic().at("Mul"));
  if (type == "ReduceMin") return folder.reduce(arithmetic().at("Min"));
  if (type == "ReduceMax") return folder.reduce(arithmetic().at("Max"));
  if (type == "Expand" || type == "Tile") return folder.repeat();
  if (type == "Where") return folder.where();
  if (type == "Clip") return folder.clip();
  if (type == "Range") return folder.range();
  if (type == "ConstantOfShape") return folder.constant_of_shape();
  if (type == "Concat") return folder.concat();
  if (type == "Split") return folder.split(std::span(results).first(output));
  if (type == "Gather") return folder.gather();
  if (type == "Slice") return folder.slice();
  if (type == "Transpose") return folder.transpose();
  return std::nullopt;
}

}  // namespace

std::optional<Numbers> fold(const onnx::NodeProto& node, const Operands& inputs, const std::vector<Value>& results,
                            std::size_t output) {
  const Value& result = results[output];
  std::optional<Numbers> numbers;
  try {
    numbers = compute(node, inputs, results, output);
  } catch (const std::out_of_range&) {
    fail("its constant inputs do not fit each other");
  }
  if (!numbers || static_cast<double>(numbers->size()) != count_elements(result.shape)) return std::nullopt;
  for (Number& number : *numbers) number = round_to(result.data_type, number);
  return numbers;
}

}  // namespace archcast::graph
