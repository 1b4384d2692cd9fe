#pragma once

#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "graph/tensor.hpp"

namespace archcast::graph::edit {

template <typename Number>
constexpr DataType data_type_for() {
  if constexpr (std::is_same_v<Number, std::int64_t>) return DataType::int64;
  if constexpr (std::is_same_v<Number, std::int32_t>) return DataType::int32;
  if constexpr (std::is_same_v<Number, std::int8_t>) return DataType::int8;
  return std::is_same_v<Number, std::uint8_t> ? DataType::uint8 : DataType::float32;
}

template <typename Number>
std::vector<Number> numbers_from(const std::string& bytes) {
  std::vector<Number> numbers(bytes.size() / sizeof(Number));
  if (!numbers.empty()) std::memcpy(numbers.data(), bytes.data(), numbers.size() * sizeof(Number));
  return numbers;
}

/// The elements of an array of int64 or int32. Empty for any other type.
Shape integers_of(const Array& array);

/// A tensor whose values are read or computed only when they are asked for. So the costs of a subnet need no weights,
/// and external data is written tensor by tensor.
struct Constant {
  DataType type = DataType::float32;
  Shape shape;
  std::function<std::string()> bytes;

  static Constant of(Array array);
  template <typename Number>
  static Constant computed(Shape shape, std::function<std::vector<Number>()> compute) {
    return {data_type_for<Number>(), std::move(shape), [compute = std::move(compute)] {
              const std::vector<Number> numbers = compute();
              return std::string(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(Number));
            }};
  }
  template <typename Number>
  static Constant of(Shape shape, std::vector<Number> numbers) {
    return of(computed<Number>(std::move(shape), [&] { return std::move(numbers); }).array());
  }
  static Constant list(const Shape& integers) { return of({std::ssize(integers)}, integers); }
  /// Throws a UserError if the file is too short.
  static Constant in_file(DataType type, Shape shape, const Path& file, std::size_t offset);

  std::size_t size() const { return static_cast<std::size_t>(count_elements(shape)); }
  Array array() const { return {type, shape, bytes()}; }
  std::vector<float> floats() const { return numbers_from<float>(bytes()); }
  /// With only these positions of one axis.
  Constant gathered(int axis, const Shape& positions) const;
  /// Of a float32 matrix.
  Constant transposed() const;
  /// Adds a float32 constant with as many elements.
  Constant plus(const Constant& other) const;
};

}  // namespace archcast::graph::edit
