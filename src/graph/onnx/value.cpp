#include "graph/onnx/value.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/limits.hpp"

namespace archcast::graph {
namespace {

/// From the raw bytes if there are any, and otherwise from the typed field.
template <typename Element, typename Field>
Numbers elements_of(const onnx::TensorProto& tensor, const Field& field) {
  if (tensor.raw_data().empty()) return {field.begin(), field.end()};
  std::vector<Element> elements(tensor.raw_data().size() / sizeof(Element));
  if (!elements.empty()) std::memcpy(elements.data(), tensor.raw_data().data(), elements.size() * sizeof(Element));
  return {elements.begin(), elements.end()};
}

/// The value of the 16 bits of a float16: a sign, five of exponent and ten of fraction.
Number from_half(Number bits) {
  const auto word = static_cast<unsigned>(to_integer(bits));
  const auto exponent = static_cast<int>((word >> 10U) & 31U);
  const Number size = std::ldexp((word & 1023U) + (exponent > 0 ? 1024.0L : 0.0L), std::max(exponent, 1) - 25);
  return (word & 0x8000U) != 0 ? -size : size;
}

std::optional<Numbers> all_elements(const onnx::TensorProto& tensor) {
  switch (tensor.data_type()) {
    case onnx::TensorProto::INT64:
      return elements_of<std::int64_t>(tensor, tensor.int64_data());
    case onnx::TensorProto::INT32:
      return elements_of<std::int32_t>(tensor, tensor.int32_data());
    case onnx::TensorProto::BOOL:
      return elements_of<std::uint8_t>(tensor, tensor.int32_data());
    case onnx::TensorProto::FLOAT:
      return elements_of<float>(tensor, tensor.float_data());
    case onnx::TensorProto::DOUBLE:
      return elements_of<double>(tensor, tensor.double_data());
    case onnx::TensorProto::FLOAT16: {
      Numbers numbers = elements_of<std::uint16_t>(tensor, tensor.int32_data());
      std::ranges::transform(numbers, numbers.begin(), from_half);
      return numbers;
    }
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<Numbers> read_numbers(const onnx::TensorProto& tensor) {
  const double count = count_elements({tensor.dims().begin(), tensor.dims().end()});
  if (count > limits::folded_elements) return std::nullopt;
  std::optional<Numbers> numbers = all_elements(tensor);
  if (numbers && static_cast<double>(numbers->size()) != count) numbers.reset();
  return numbers;
}

std::optional<Numbers> read_numbers(const Array& array) {
  if (count_elements(array.shape) > limits::folded_elements) return std::nullopt;
  onnx::TensorProto tensor;
  tensor.set_data_type(static_cast<int>(array.type));
  tensor.mutable_dims()->Add(array.shape.begin(), array.shape.end());
  tensor.set_raw_data(array.bytes);
  return read_numbers(tensor);
}

onnx::TensorProto to_tensor(const Value& value) {
  onnx::TensorProto tensor;
  tensor.mutable_dims()->Add(value.shape.begin(), value.shape.end());
  // Shape inference reads no other types than these, and bool's is that of int32.
  const bool is_half = value.data_type == onnx::TensorProto::FLOAT16;
  tensor.set_data_type(is_half ? onnx::TensorProto::FLOAT : value.data_type);
  for (const Number number : *value.numbers) {
    switch (tensor.data_type()) {
      case onnx::TensorProto::INT64:
        tensor.add_int64_data(to_integer(number));
        break;
      case onnx::TensorProto::FLOAT:
        tensor.add_float_data(static_cast<float>(number));
        break;
      case onnx::TensorProto::DOUBLE:
        tensor.add_double_data(static_cast<double>(number));
        break;
      default:
        tensor.add_int32_data(static_cast<std::int32_t>(to_integer(number)));
    }
  }
  return tensor;
}

std::int64_t to_integer(Number number) {
  using Range = std::numeric_limits<std::int64_t>;
  return std::isnan(number) ? 0 : static_cast<std::int64_t>(std::clamp<Number>(number, Range::min(), Range::max()));
}

Number round_to(int data_type, Number number) {
  switch (data_type) {
    case onnx::TensorProto::BOOL:
      return number != 0 ? 1 : 0;
    case onnx::TensorProto::DOUBLE:
      return static_cast<double>(number);
    case onnx::TensorProto::FLOAT:
    case onnx::TensorProto::FLOAT16:
    case onnx::TensorProto::BFLOAT16:
      return static_cast<float>(number);
    default:
      return to_integer(number);
  }
}

}  // namespace archcast::graph
