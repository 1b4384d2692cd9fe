#include "io/torch_file.hpp"

#include <algorithm>
#include <memory>
#include <set>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "io/zip_file.hpp"

namespace archcast::io {
namespace {

using Kind = PyValue::Kind;
constexpr int deepest = limits::array_depth;

std::int64_t integer(const PyValue& value) {
  if (value.kind != Kind::number || !(value.number >= 0 && value.number < 1e15))
    fail("an array has an impossible shape");
  return static_cast<std::int64_t>(value.number);
}

std::vector<std::int64_t> integers(const PyValue& list) {
  if (list.items.size() > deepest) fail("an array has more than {} dimensions", deepest);
  std::vector<std::int64_t> result;
  result.reserve(list.items.size());
  for (const PyValue* item : list.items) result.push_back(integer(*item));
  return result;
}

Array gather(Element element, std::string_view bytes, std::vector<std::int64_t> shape,
             const std::vector<std::int64_t>& strides, std::size_t offset) {
  if (strides.size() != shape.size()) fail("a tensor's strides do not match its shape");
  Array result{.values = std::vector<double>(element_count(shape, bytes.size()))};
  for (std::size_t flat = 0; flat < result.values.size(); ++flat) {
    std::size_t index = offset;
    for (std::size_t axis = shape.size(), rest = flat; axis-- > 0; rest /= shape[axis]) {
      index += rest % shape[axis] * strides[axis];
    }
    result.values[flat] = element.read(bytes, index);
  }
  result.shape = std::move(shape);
  return result;
}

Array numpy_array(const PyValue& dtype, const PyValue& data, const std::vector<std::int64_t>& shape, bool fortran) {
  if (dtype.state != nullptr && dtype.state->item(1).text == ">") fail("big-endian arrays are not supported");
  std::vector<std::int64_t> strides(shape.size());
  std::size_t stride = 1;
  for (std::size_t step = 0; step < shape.size(); ++step) {
    const std::size_t axis = fortran ? step : shape.size() - 1 - step;
    strides[axis] = static_cast<std::int64_t>(stride);
    stride *= shape[axis];
  }
  return gather(Element::named(dtype.item(0).text), data.text, shape, strides, 0);
}

/// The element type of each storage that `root` refers to, by key.
std::map<std::string, Element> storage_types(const PyValue& root) {
  std::map<std::string, Element> types;
  std::set<const PyValue*> seen{nullptr, &root};
  for (std::vector<const PyValue*> pending{&root}; !pending.empty();) {
    const PyValue& value = *pending.back();
    pending.pop_back();
    if (value.kind == Kind::stored && value.item(0).item(0).text == "storage") {
      types.emplace(value.item(0).item(2).text, Element::named(value.item(0).item(1).text));
    }
    const auto visit = [&](const PyValue* child) {
      if (child != nullptr && child->kind >= Kind::list && seen.insert(child).second) pending.push_back(child);
    };
    std::ranges::for_each(value.items, visit);
    visit(value.state);
  }
  return types;
}

}  // namespace

TorchFile::TorchFile(const Path& path) {
  const std::string bytes = read_file(path);
  size_ = bytes.size();
  with_place([&] { return path.string(); },
             [&] {
               if (bytes.starts_with("PK")) return read_zip(bytes);
               if (bytes.starts_with('\x80')) return read_stream(bytes);
               fail("this is not a file that torch.save wrote{}",
                    bytes.starts_with("version https://git-lfs") ? ", but a Git LFS pointer to one" : "");
             });
}

void TorchFile::read_zip(const std::string& bytes) {
  // torch.save doesn't compress, so even a file that was packed again stays below this.
  const std::size_t most = (4 * bytes.size()) + (4 * limits::mebibyte);
  size_ = 0;
  for_each_zip_entry(bytes, most, [&](const std::string& path, std::string content) {
    const std::string name = path.substr(path.find('/') + 1);
    size_ += content.size();
    std::string_view pickle = content;
    if (name == "data.pkl") {
      root_ = &unpickler_.load(pickle);
    } else if (name.starts_with("data/")) {
      storages_[name.substr(name.find('/') + 1)] = std::move(content);

    } else if (name.starts_with("extra/")) {
      extra_files_[name.substr(name.find('/') + 1)] = std::move(content);
    }
  });
  if (root_ == nullptr) fail("this zip file has no data.pkl, so torch.save did not write it");
}

/// Five pickles (a magic number, a protocol, system facts, the value, the storages' keys), and then the storages.
void TorchFile::read_stream(std::string_view bytes) {
  root_ = &unpickler_.load(bytes);
  if (bytes.empty() && root_->kind != Kind::number) return;
  for (int pickle = 0; pickle < 3; ++pickle) root_ = &unpickler_.load(bytes);
  const auto keys = unpickler_.load(bytes).items;
  const auto types = keys.empty() ? std::map<std::string, Element>() : storage_types(*root_);
  for (const PyValue* key : keys) {
    const auto type = types.find(key->text);
    if (type == types.end()) fail("it holds a storage that no tensor uses; the file is damaged");
    const double size = Element{'u', 8}.read(bytes, 0) * type->second.size;
    bytes.remove_prefix(8);
    if (size > bytes.size()) fail("a tensor's data ends too soon; the file is cut short");
    storages_[key->text] = bytes.substr(0, static_cast<std::size_t>(size));
    bytes.remove_prefix(static_cast<std::size_t>(size));
  }
}

bool TorchFile::is_array(const PyValue& value) {
  return value.kind == Kind::object &&
         (value.text.starts_with("torch._utils._rebuild_") || value.text.starts_with("numpy."));
}

Array TorchFile::tensor(const PyValue& value) const {
  if (value.text.ends_with(".scalar")) return numpy_array(value.item(0), value.item(1), {}, false);
  if (value.text.ends_with("._frombuffer")) {
    return numpy_array(value.item(1), value.item(0), integers(value.item(2)), value.item(3).text == "F");
  }
  if (value.text.ends_with("._reconstruct") && value.state != nullptr) {
    const PyValue& state = *value.state;
    return numpy_array(state.item(2), state.item(4), integers(state.item(1)), state.item(3).number != 0);
  }
  const PyValue& plain = value.text.ends_with("_rebuild_parameter") ? value.item(0) : value;
  const PyValue& id = plain.item(0).item(0);
  const auto storage = storages_.find(id.item(2).text);
  if (storage == storages_.end()) fail("the data of a tensor is missing; the file is damaged");
  return gather(Element::named(id.item(1).text), storage->second, integers(plain.item(2)), integers(plain.item(3)),
                integer(plain.item(1)));
}

StoredTensor TorchFile::stored_tensor(const PyValue& value) const {
  const PyValue& id = value.item(0).item(0);
  const Element element = Element::named(id.item(1).text);
  const auto storage = storages_.find(id.item(2).text);
  if (storage == storages_.end()) fail("the data of a tensor is missing; the file is damaged");

  StoredTensor result{fmt::format("{}{}", element.kind == 'f' ? 'F' : 'I', 8 * element.size), integers(value.item(2))};
  const auto strides = integers(value.item(3));
  const std::size_t count = element_count(result.shape, storage->second.size());
  std::int64_t packed_stride = 1;
  for (std::size_t axis = result.shape.size(); count > 0 && axis-- > 0; packed_stride *= result.shape[axis]) {
    if (axis >= strides.size() || (result.shape[axis] > 1 && strides[axis] != packed_stride))
      fail("a tensor is not contiguous");
  }
  const std::size_t first = integer(value.item(1));
  if ((first + count) * element.size > storage->second.size())
    fail("a tensor reaches past its data; the file is damaged");
  decoded_ += count;
  if (decoded_ > 4 * (size_ + limits::mebibyte)) fail("its tensors repeat the same data too often");
  result.bytes = storage->second.substr(first * element.size, count * element.size);
  return result;
}

const std::string* TorchFile::extra_file(const std::string& name) const {
  const auto found = extra_files_.find(name);
  return found == extra_files_.end() ? nullptr : &found->second;
}

Array TorchFile::nested(const PyValue& value, int depth, std::size_t& budget) const {
  if (budget-- == 0 || depth > deepest) fail("a list is nested too deeply, or repeats itself too often");
  if (value.kind == Kind::number) return {{}, {value.number}};
  if (is_array(value)) {
    Array result = tensor(value);
    decoded_ += result.values.size();
    if (decoded_ > 4 * (size_ + limits::mebibyte)) fail("its tensors repeat the same data too often");
    budget -= std::min(budget, result.values.size());
    return result;
  }
  if (value.kind != Kind::list)
    fail("numbers were expected, not {}", value.text.empty() ? "None or a dict" : excerpt(value.text));
  Array result;
  for (std::size_t index = 0; index < value.items.size(); ++index) {
    Array part = with_place([&] { return fmt::format("item {}", index); },
                            [&] { return nested(value.item(index), depth + 1, budget); });
    if (index > 0 && part.shape != result.shape) fail("item {} has another shape than item 0", index);
    result.shape = std::move(part.shape);
    result.values.insert(result.values.end(), part.values.begin(), part.values.end());
  }
  result.shape.insert(result.shape.begin(), std::ssize(value.items));
  return result;
}

Array TorchFile::array(const PyValue& value) const {
  std::size_t budget = size_ + limits::mebibyte;
  return nested(value, 0, budget);
}

double TorchFile::number(const PyValue& value) const {
  const Array one = array(value);
  if (one.values.size() != 1) fail("one number was expected, not {}", one.values.size());
  return one.values.front();
}

Json TorchFile::json(const PyValue& value, int depth, std::size_t& budget) const {
  if (budget-- == 0 || depth > deepest) fail("a value is too large or too deeply nested");
  if (value.kind == Kind::text) return value.text.substr(0, 1000);
  if (value.kind == Kind::number || is_array(value)) {
    const Array numbers = array(value);
    budget -= std::min(budget, numbers.values.size());
    return numbers.shape.empty() ? Json(numbers.values.front()) : Json(numbers.values);
  }
  Json result;
  if (value.kind == Kind::list) {
    result = Json::array();
    for (const PyValue* item : value.items) result.push_back(json(*item, depth + 1, budget));
  }
  for (std::size_t at = 0; value.kind == Kind::dict && at + 1 < value.items.size(); at += 2) {
    result[value.item(at).text.substr(0, 1000)] = json(value.item(at + 1), depth + 1, budget);
  }
  return result;
}

Json TorchFile::json(const PyValue& value) const {
  std::size_t budget = 10'000;
  return json(value, 0, budget);
}

}  // namespace archcast::io
