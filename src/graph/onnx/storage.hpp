#pragma once

#include <onnx/onnx_pb.h>

#include <map>

#include "core/files.hpp"

namespace archcast::graph {

/// Where a tensor's values are.
enum class Storage : std::uint8_t {
  here,
  skipped,  ///< In the model's file, and parse_model_without_weights() passed them over.
  external,
  absent
};

/// Finds the values of one model's tensors.
class TensorStorage {
 public:
  explicit TensorStorage(const Path& model_file);

  /// Throws a UserError if the tensor points outside the model's folder.
  Storage of(const onnx::TensorProto& tensor);
  /// The file and the offset of a tensor whose storage is `external`.
  std::pair<Path, std::size_t> place_of(const onnx::TensorProto& tensor);
  /// Such a tensor, with its values inside it.
  onnx::TensorProto loaded(onnx::TensorProto tensor);

 private:
  /// Empty if there is no such file.
  const Path& external_file(const onnx::TensorProto& tensor);

  Path folder_;
  Path real_folder_;  ///< That of the file which the model's own name is a link to.
  std::map<std::string, Path> files_;
};

}  // namespace archcast::graph
