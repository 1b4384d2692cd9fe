#include "graph/operator_writer.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "graph/operators.hpp"

namespace archcast::graph {

int OperatorWriter::add_tensor(Shape shape, bool constant, DataType type) {
  const ElementType element{is_real(type), 8 * static_cast<int>(size_of(type))};
  return graph_.add(Tensor{.shape = std::move(shape), .type = element, .constant = constant, .data_type = type});
}

int OperatorWriter::input(const std::string& name, Shape shape, DataType type) {
  const int id = graph_.inputs.emplace_back(add_tensor(std::move(shape), false, type));
  graph_.tensors[id].name = name;
  return id;
}

int OperatorWriter::weights(Shape shape) {
  const int id = weights_.emplace_back(add_tensor(std::move(shape), true));
  graph_.parameters += graph_.tensors[id].elements();
  graph_.weight_bytes += graph_.tensors[id].bytes();
  return id;
}

int OperatorWriter::scalar(double value) {
  const int id = add_tensor({}, true);
  if (keeps_text_) lines_.push_back({fmt::format("Constant<value=float{{{:e}}}>", value), {}, id});
  return id;
}

int OperatorWriter::integers(const Shape& values) {
  const int id = add_tensor({std::ssize(values)}, true, DataType::int64);
  if (keeps_text_)
    lines_.push_back({fmt::format("Constant<value=int64[{}]{{{}}}>", values.size(), fmt::join(values, ",")), {}, id});
  return id;
}

int OperatorWriter::add(const char* type, std::vector<int> inputs, Shape shape, std::string_view attributes) {
  const bool constant = std::ranges::all_of(inputs, [&](int id) { return graph_.tensors[id].constant; });
  if (shape.empty()) shape = this->shape(inputs.front());
  const int id = add_tensor(std::move(shape), constant);
  if (keeps_text_) lines_.push_back({attributes.empty() ? type : fmt::format("{}<{}>", type, attributes), inputs, id});
  if (constant) return id;
  Operator op{.type = type, .inputs = std::move(inputs), .outputs = {id}};
  op.macs = count_macs(graph_, op);
  graph_.add(std::move(op));
  return id;
}

int OperatorWriter::convolve_patches(int image, std::int64_t channels, std::int64_t patch) {
  const Shape from = shape(image);
  const int id = add("Conv", {image, weights({channels, from[1], patch, patch}), weights({channels})},
                     {from[0], channels, from[2] / patch, from[3] / patch}, fmt::format("strides=[{0},{0}]", patch));
  graph_.operators.back().kernel = {patch, patch};
  graph_.operators.back().stride = patch;
  return id;
}

int OperatorWriter::reshape(int x, Shape shape) {
  const int sizes = integers(shape);
  return add("Reshape", {x, sizes}, std::move(shape));
}

int OperatorWriter::transpose(int x, const Shape& order) {
  Shape result;
  for (const std::int64_t axis : order) result.push_back(shape(x)[axis]);
  return add("Transpose", {x}, std::move(result), keeps_text_ ? fmt::format("perm={}", order) : "");
}

int OperatorWriter::slice(int x, std::int64_t axis, std::int64_t start, std::int64_t end) {
  Shape result = shape(x);
  result[axis] = end - start;
  return add("Slice", {x, integers({start}), integers({end}), integers({axis})}, std::move(result));
}

int OperatorWriter::concat(int first, int second, std::int64_t axis) {
  Shape result = shape(first);
  result[axis] += shape(second)[axis];
  return add("Concat", {first, second}, std::move(result), keeps_text_ ? fmt::format("axis={}", axis) : "");
}

int OperatorWriter::range(std::int64_t start, std::int64_t end) {
  return add("Range", {scalar(static_cast<double>(start)), scalar(static_cast<double>(end)), scalar(1)}, {end - start});
}

void OperatorWriter::output(const std::string& name, int x) {
  graph_.tensors[x].name = name;
  graph_.outputs.push_back(x);
}

std::string OperatorWriter::name_of(int x) const {
  const std::string& name = graph_.tensors[x].name;
  return name.empty() ? fmt::format("t{}", x) : name;
}

std::string OperatorWriter::declare(int x) const {
  const Tensor& tensor = graph_.tensors[x];
  return fmt::format("{}{} {}", tensor.type.floating ? "float" : "int64", tensor.shape, name_of(x));
}

std::string OperatorWriter::text() const {
  const auto list = [&](const std::vector<int>& ids, std::string (OperatorWriter::*spell)(int) const,
                        const char* ending = "") {
    Strings texts;
    for (const int id : ids) texts.push_back((this->*spell)(id) + ending);
    return join(texts, ",");
  };
  std::string nodes;
  for (const auto& [operation, inputs, output] : lines_)
    nodes += fmt::format("{} = {}({})\n", name_of(output), operation, list(inputs, &OperatorWriter::name_of));
  return fmt::format(
      R"(<ir_version: 8, producer_name: "archcast", opset_import: ["": 17]> network ({}) => ({}) <{}> {{{}}})",
      list(graph_.inputs, &OperatorWriter::declare), list(graph_.outputs, &OperatorWriter::declare),
      list(weights_, &OperatorWriter::declare, R"( = ["location": "absent"])"), nodes);
}

}  // namespace archcast::graph
