#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace archcast::io {

/// A dense array of numbers in row-major order.
struct Array {
  std::vector<std::int64_t> shape;
  std::vector<double> values;
};

using NamedArrays = std::map<std::string, Array>;

/// A little-endian element type.
struct Element {
  char kind;  ///< As NumPy has them: f, i, u or b. B is bfloat16.
  std::size_t size;

  /// From NumPy's "f4", PyTorch's "torch.FloatStorage" or safetensors' "F32". Throws a UserError for other types.
  static Element named(std::string_view name);
  /// Element `index` of `bytes`. Throws a UserError if it lies outside.
  double read(std::string_view bytes, std::size_t index) const;
};

/// The number of elements. Throws a UserError if there are more than `most`.
std::size_t element_count(const std::vector<std::int64_t>& shape, std::size_t most);

}  // namespace archcast::io
