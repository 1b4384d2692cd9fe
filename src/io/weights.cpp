#include "io/weights.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/torch_file.hpp"

namespace archcast {
namespace {

namespace fs = std::filesystem;

Path hub_cache() {
  const std::array<std::pair<const char*, const char*>, 4> places{{{"HF_HUB_CACHE", "."},
                                                                   {"HF_HOME", "hub"},
                                                                   {"XDG_CACHE_HOME", "huggingface/hub"},
                                                                   {"HOME", ".cache/huggingface/hub"}}};
  for (const auto& [variable, below] : places) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != 0) return (Path(value) / below).lexically_normal();
  }
  return {};
}

bool is_safetensors(const Path& path) { return read_file(path, 9).ends_with('{') || extension(path) == ".safetensors"; }

/// Takes the header off the front of `bytes`.
Json take_header(std::string_view& bytes) {
  const double size = Element{'u', 8}.read(bytes, 0);
  if (size > bytes.size() - 8.0) fail("its header ends too soon; the file is cut short");
  Json header = parse_literal(bytes.substr(8, static_cast<std::size_t>(size)));
  if (!header.is_object()) fail("its header is damaged");
  bytes.remove_prefix(8 + static_cast<std::size_t>(size));
  return header;
}

NamedArrays read_safetensors(std::string_view bytes) {
  const Json header = take_header(bytes);
  NamedArrays arrays;
  std::size_t left = bytes.size();
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    try {
      const Element element = Element::named(entry.at("dtype").get<std::string>());
      const auto [begin, end] = entry.at("data_offsets").get<std::pair<std::size_t, std::size_t>>();
      if (begin > end || end > bytes.size() || end - begin > left)
        fail("the tensor {} ends too soon; the file is cut short", name);
      left -= end - begin;
      Array& array = arrays[name];
      array.shape = entry.at("shape").get<std::vector<std::int64_t>>();
      array.values.resize(element_count(array.shape, end - begin));
      const std::string_view data = bytes.substr(begin, end - begin);
      for (std::size_t index = 0; index < array.values.size(); ++index) array.values[index] = element.read(data, index);
    } catch (const Json::exception&) {
      fail("the header's entry for the tensor {} is damaged", excerpt(name));
    }
  }
  return arrays;
}

NamedArrays read_state_dict(const TorchFile& file) {
  const PyValue* dict = &file.root();
  for (const char* key : {"state_dict", "model"}) {
    if (dict->find(key) != nullptr) dict = dict->find(key);
  }
  if (dict->kind != PyValue::Kind::dict) fail("this is not a state dict; save model.state_dict() instead of the model");
  NamedArrays arrays;
  for (std::size_t at = 0; at + 1 < dict->items.size(); at += 2) {
    const std::string& name = dict->item(at).text;  // DataParallel puts "module." in front
    if (TorchFile::is_array(dict->item(at + 1)))
      arrays[name.substr(name.starts_with("module.") ? 7 : 0)] = file.array(dict->item(at + 1));
  }
  return arrays;
}

}  // namespace

Path find_weights(const std::string& name) {
  if (fs::is_regular_file(name)) return name;
  if (position({".safetensors", ".pt", ".pth", ".bin"}, extension(name)))
    fail("{}: there is no such file of weights", name);
  const Path model = hub_cache() / ("models--" + replace_all(name, "/", "--"));
  if (fs::exists(model / "refs/main")) {
    const Path snapshot = model / "snapshots" / trim(read_file(model / "refs/main"));
    for (const char* file : {"model.safetensors", "pytorch_model.bin"}) {
      if (fs::exists(snapshot / file)) return snapshot / file;
    }
  }
  fail(
      "the weights of {0} are not in the Hugging Face cache ({1}). Fetch them once with\n"
      "  pip install huggingface_hub && hf download {0} model.safetensors\n"
      "or give a safetensors or .pt file with --weights",
      name, hub_cache().string());
}

NamedArrays read_weights(const Path& path) {
  const auto place = [&] { return path.string(); };
  if (is_safetensors(path)) {
    const std::string bytes = read_file(path);
    return with_place(place, [&] { return read_safetensors(bytes); });
  }
  const TorchFile file(path);
  return with_place(place, [&] { return read_state_dict(file); });
}

Metadata read_metadata(const Path& path) {
  if (!is_safetensors(path)) return {};
  const std::string content = read_file(path);
  std::string_view bytes = content;
  const Json entries =
      with_place([&] { return path.string(); }, [&] { return take_header(bytes); }).value("__metadata__", Json());
  Metadata metadata;
  for (const auto& [key, value] : entries.items()) {
    if (value.is_string()) metadata[key] = value;
  }
  return metadata;
}

void write_safetensors(const Path& path, std::vector<StoredTensor> tensors, const Metadata& metadata) {
  // With the widest elements first, every tensor is aligned.
  std::ranges::stable_sort(tensors, std::greater(),
                           [](const StoredTensor& tensor) { return Element::named(tensor.dtype).size; });
  Json header{{"__metadata__", metadata}};
  std::string data;
  for (const auto& [name, dtype, shape, bytes] : tensors) {
    header[name] = {{"dtype", dtype}, {"shape", shape}, {"data_offsets", {data.size(), data.size() + bytes.size()}}};
    data += bytes;
  }
  std::string text = dump(header, -1);
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const std::uint64_t size = text.size();
  write_file(path, std::string(reinterpret_cast<const char*>(&size), sizeof size) + text + data);
}

}  // namespace archcast
