#pragma once

#include <map>
#include <string>

#include "core/files.hpp"
#include "core/json.hpp"
#include "io/array.hpp"
#include "io/pickle.hpp"
#include "io/safetensors.hpp"

namespace archcast::io {

/// What `torch.save` wrote, in the zip or the older format, or a bare pickle. Nothing in it is run.
/// The constructor's errors name the file. Those of the other methods leave that to the caller.
class TorchFile {
 public:
  explicit TorchFile(const Path& path);
  TorchFile(const TorchFile&) = delete;
  TorchFile& operator=(const TorchFile&) = delete;

  const PyValue& root() const { return *root_; }

  /// A tensor, a NumPy array or scalar, a number, or evenly nested lists of those.
  Array array(const PyValue& value) const;
  /// A contiguous tensor of float32, float64 or int64, with its exact bytes.
  StoredTensor stored_tensor(const PyValue& value) const;
  /// A file that was saved beside a TorchScript module, or null if there is none of that name.
  const std::string* extra_file(const std::string& name) const;

  /// Anything that array() takes and that has one element.
  double number(const PyValue& value) const;
  /// Dicts, lists, strings, numbers and arrays. For small values only.
  Json json(const PyValue& value) const;

  static bool is_array(const PyValue& value);

 private:
  void read_zip(const std::string& bytes);
  void read_stream(std::string_view bytes);
  Array tensor(const PyValue& value) const;
  Array nested(const PyValue& value, int depth, std::size_t& budget) const;
  Json json(const PyValue& value, int depth, std::size_t& budget) const;

  Unpickler unpickler_;
  const PyValue* root_ = nullptr;
  std::map<std::string, std::string> storages_, extra_files_;

  std::size_t size_ = 0;             ///< In bytes, unpacked.
  mutable std::size_t decoded_ = 0;  ///< Elements of tensors, which can share their data.
};

}  // namespace archcast::io
