#pragma once

#include <cstdint>
#include <cstring>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/error.hpp"

namespace archcast::io {

/// A dense tensor as a file holds it: little-endian, in row-major order.
struct StoredTensor {
  std::string dtype;  ///< As safetensors names them, such as F32.
  std::vector<std::int64_t> shape;
  std::string bytes;

  /// From floats, doubles, or integers of 32 or 64 bits. With no `shape`, it has one dimension.
  template <typename T>
  static StoredTensor of(const std::vector<T>& values, std::vector<std::int64_t> shape = {}) {
    if (shape.empty()) shape = {std::ssize(values)};
    return {dtype_of<T>(), std::move(shape), {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)}};
  }

  /// Throws a UserError if the tensor has another element type.
  template <typename T>
  std::vector<T> values() const {
    if (dtype != dtype_of<T>()) fail("a tensor holds {}, and {} is needed", dtype, dtype_of<T>());
    std::vector<T> result(bytes.size() / sizeof(T));
    if (!result.empty()) std::memcpy(result.data(), bytes.data(), result.size() * sizeof(T));
    return result;
  }

  template <typename T>
  static const char* dtype_of() {
    if constexpr (std::is_same_v<T, std::int64_t>) return "I64";
    if constexpr (std::is_same_v<T, std::int32_t>) return "I32";
    return std::is_same_v<T, float> ? "F32" : "F64";
  }
};

using TensorMap = std::map<std::string, StoredTensor>;
using Metadata = std::map<std::string, std::string>;

/// Throws a UserError if there is no such tensor.
const StoredTensor& tensor_named(const TensorMap& tensors, const std::string& name);
/// The tensors whose names start with `prefix`, under the rest of their names.
TensorMap tensors_below(const TensorMap& tensors, const std::string& prefix);
/// Adds `more` to `tensors`, with `prefix` in front of their names.
void add_tensors(TensorMap& tensors, const std::string& prefix, const TensorMap& more);

/// The content of a safetensors file.
struct Safetensors {
  Metadata metadata;
  TensorMap tensors;

  /// Whether the first nine bytes of a file are those of this format.
  static bool recognises(std::string_view bytes) { return bytes.size() > 8 && bytes[8] == '{'; }
  /// Throws a UserError unless the header is strict JSON, and every tensor has the bytes that its shape needs.
  static Safetensors parse(std::string_view bytes);

  std::string serialise() const;
};

}  // namespace archcast::io
