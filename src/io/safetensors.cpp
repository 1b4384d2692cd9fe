#include "io/safetensors.hpp"

#include <algorithm>
#include <string_view>

#include "core/json.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "io/array.hpp"

namespace archcast::io {
namespace {

constexpr std::size_t length_bytes = 8;

/// Takes the header off the front of `bytes`.
Json take_header(std::string_view& bytes) {
  const double length = Element{'u', length_bytes}.read(bytes, 0);
  if (length > static_cast<double>(bytes.size() - length_bytes))
    fail("its header ends too soon; the file is cut short");
  const std::string_view text = bytes.substr(length_bytes, static_cast<std::size_t>(length));
  Json header = parse_json(text, limits::tensor_header_keys);
  if (!header.is_object())
    fail("its header is damaged: it is not a JSON object of at most {} keys", limits::tensor_header_keys);
  bytes.remove_prefix(length_bytes + text.size());
  return header;
}

}  // namespace

const StoredTensor& tensor_named(const TensorMap& tensors, const std::string& name) {
  const auto found = tensors.find(name);
  if (found == tensors.end()) fail("the tensor {} is missing", excerpt(name));
  return found->second;
}

TensorMap tensors_below(const TensorMap& tensors, const std::string& prefix) {
  TensorMap result;
  for (auto entry = tensors.lower_bound(prefix); entry != tensors.end() && entry->first.starts_with(prefix); ++entry)
    result[entry->first.substr(prefix.size())] = entry->second;
  return result;
}

void add_tensors(TensorMap& tensors, const std::string& prefix, const TensorMap& more) {
  for (const auto& [name, tensor] : more) tensors[prefix + name] = tensor;
}

Safetensors Safetensors::parse(std::string_view bytes) {
  const Json header = take_header(bytes);
  Safetensors result;
  std::size_t unclaimed = bytes.size();  // Tensors that overlap could make a small file take any amount of memory.
  for (const auto& [name, entry] : header.items()) {
    try {
      if (name == "__metadata__") {
        if (!entry.is_null()) result.metadata = entry.get<Metadata>();
        continue;
      }
      StoredTensor tensor{entry.at("dtype"), entry.at("shape")};
      const auto [begin, end] = entry.at("data_offsets").get<std::pair<std::size_t, std::size_t>>();
      if (begin > end || end > bytes.size() || end - begin > unclaimed)
        fail("the tensor {} ends too soon; the file is cut short", excerpt(name));
      if (element_count(tensor.shape, end - begin) * Element::named(tensor.dtype).size != end - begin)
        fail("the tensor {} does not have the size of its shape; the file is damaged", excerpt(name));
      unclaimed -= end - begin;
      tensor.bytes = bytes.substr(begin, end - begin);
      result.tensors[name] = std::move(tensor);
    } catch (const Json::exception&) {
      fail("the header's entry {} is damaged", excerpt(name));
    }
  }
  return result;
}

std::string Safetensors::serialise() const {
  // With the widest elements first, every tensor is aligned.
  std::vector<const TensorMap::value_type*> ordered;
  for (const auto& entry : tensors) ordered.push_back(&entry);
  std::ranges::stable_sort(ordered, std::greater(),
                           [](const auto* entry) { return Element::named(entry->second.dtype).size; });

  Json header{{"__metadata__", metadata}};
  std::size_t offset = 0;
  for (const auto* entry : ordered) {
    const auto& [dtype, shape, bytes] = entry->second;
    header[entry->first] = {{"dtype", dtype}, {"shape", shape}, {"data_offsets", {offset, offset + bytes.size()}}};
    offset += bytes.size();
  }
  std::string text = dump(header, -1);
  text.resize((text.size() + 7) / 8 * 8, ' ');

  const std::uint64_t length = text.size();
  std::string file = std::string(reinterpret_cast<const char*>(&length), length_bytes) + text;
  for (const auto* entry : ordered) file += entry->second.bytes;
  return file;
}

}  // namespace archcast::io
