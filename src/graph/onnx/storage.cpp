#include "graph/onnx/storage.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>

#include "core/error.hpp"
#include "core/text.hpp"
#include "graph/onnx/proto.hpp"

namespace archcast::graph {
namespace {

namespace fs = std::filesystem;

std::string external_entry(const onnx::TensorProto& tensor, std::string_view key) {
  std::string value;
  for (const onnx::StringStringEntryProto& entry : tensor.external_data()) {
    if (entry.key() == key) value = entry.value();
  }
  return value;
}

bool lies_within(const Path& path, const Path& folder) {
  const Path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

}  // namespace

TensorStorage::TensorStorage(const Path& model_file)
    : folder_(fs::canonical(fs::absolute(model_file).parent_path())),
      real_folder_(fs::canonical(model_file).parent_path()) {}

const Path& TensorStorage::external_file(const onnx::TensorProto& tensor) {
  const std::string location = external_entry(tensor, "location");
  if (const auto known = files_.find(location); known != files_.end()) return known->second;
  const Path relative = replace_all(location, "\\", "/");
  std::error_code error;
  const Path real = fs::weakly_canonical(folder_ / relative, error);
  // A cache of downloads keeps the model and its data as links into one other folder.
  const bool inside = !relative.is_absolute() && lies_within((folder_ / relative).lexically_normal(), folder_) &&
                      (error || lies_within(real, folder_) || lies_within(real, real_folder_));
  if (!inside)
    fail("the tensor {} has its external data in {}, which is outside the model's folder", excerpt(tensor.name()),
         excerpt(location));
  return files_[location] = fs::is_regular_file(real, error) ? real : Path();
}

Storage TensorStorage::of(const onnx::TensorProto& tensor) {
  if (tensor.data_location() == onnx::TensorProto::EXTERNAL)
    return external_file(tensor).empty() ? Storage::absent : Storage::external;
  if (tensor.has_segment()) return Storage::skipped;
  const int values = tensor.float_data_size() + tensor.int32_data_size() + tensor.int64_data_size() +
                     tensor.double_data_size() + tensor.uint64_data_size() + tensor.string_data_size();
  const bool needs_none = std::ranges::count(tensor.dims(), 0) > 0;
  return values > 0 || !tensor.raw_data().empty() || needs_none ? Storage::here : Storage::absent;
}

std::pair<Path, std::size_t> TensorStorage::place_of(const onnx::TensorProto& tensor) {
  // A negative offset becomes one beyond any file's end.
  return {external_file(tensor), parse_integer(external_entry(tensor, "offset")).value_or(0)};
}

onnx::TensorProto TensorStorage::loaded(onnx::TensorProto tensor) {
  const auto [source, offset] = place_of(tensor);
  const double length = std::ceil(count_elements({tensor.dims().begin(), tensor.dims().end()}) *
                                  element_type(tensor.data_type()).bits / 8);
  if (length < 0 || static_cast<double>(offset) + length > static_cast<double>(fs::file_size(source)))
    fail("{} is cut short, and lacks the tensor {}", source.filename().string(), excerpt(tensor.name()));
  std::string& bytes = *tensor.mutable_raw_data();
  bytes.resize(static_cast<std::size_t>(length));
  if (!std::ifstream(source, std::ios::binary)
           .seekg(static_cast<std::streamoff>(offset))
           .read(bytes.data(), std::ssize(bytes)))
    fail("{} cannot be read", source.filename().string());
  tensor.clear_external_data();
  tensor.clear_data_location();
  return tensor;
}

}  // namespace archcast::graph
