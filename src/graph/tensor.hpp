// Shapes, types of elements, and tensors with and without their values.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace archcast::graph {

using Shape = std::vector<std::int64_t>;

/// Such as "1x3x224x224". A scalar is "1".
std::string format_shape(const Shape& shape);
/// Throws a UserError unless the text is whole numbers that are joined by "x".
Shape parse_shape(std::string_view text);
double count_elements(const Shape& shape);

/// As much of a type as bears on costs.
struct ElementType {
  bool floating = true;
  int bits = 32;

  /// Such as "float16" or "int8".
  std::string name() const;
  /// Reads such a name, and those that profilers use, such as "float" and "FP16". Anything else is float32.
  static ElementType named(std::string_view name);
};

/// ONNX's numbers for the types that an Array can hold. A Tensor may have any other of its numbers.
enum class DataType : std::uint8_t {
  float32 = 1,
  uint8,
  int8,
  uint16,
  int16,
  int32,
  int64,
  boolean = 9,
  float16,
  float64,
  uint32,
  uint64,
  bfloat16 = 16
};

/// NumPy's name for it. Blank for a type that an Array cannot hold.
std::string_view name_of(DataType type);
/// In bytes, and likewise 0.
std::size_t size_of(DataType type);
bool is_real(DataType type);

struct Tensor {
  static constexpr int none = -1;

  std::string name;
  Shape shape;
  ElementType type;
  bool constant = false;                   ///< It is the same in every run, as weights are.
  int producer = none;                     ///< The operator that writes it. Inputs and weights have none.
  DataType data_type = DataType::float32;  ///< Only a tensor of an ONNX file has its own.

  double elements() const { return count_elements(shape); }
  double bytes() const { return elements() * type.bits / 8; }
};

/// A tensor's values, little-endian and in row-major order.
struct Array {
  DataType type = DataType::float32;
  Shape shape;
  std::string bytes;

  /// The `values` are repeated until they fill it. Throws a UserError if the type cannot hold one.
  static Array filled(DataType type, Shape shape, std::span<const double> values);
  /// Its elements. Throws a UserError for the 16-bit reals.
  std::vector<double> numbers() const;
  /// With seeded normal values. The type must be real.
  static Array random(DataType type, Shape shape, double mean, double deviation, std::uint64_t seed);
};

}  // namespace archcast::graph
