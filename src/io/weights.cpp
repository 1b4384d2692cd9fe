#include "io/weights.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/torch_file.hpp"

namespace archcast::io {
namespace {

namespace fs = std::filesystem;

Path expand_home(const std::string& path) {
  const char* home = std::getenv("HOME");
  return home != nullptr && (path == "~" || path.starts_with("~/")) ? home + path.substr(1) : path;
}

/// Where huggingface_hub keeps its models.
Path hub_cache() {
  const std::array<std::pair<const char*, const char*>, 5> places{{{"HF_HUB_CACHE", "."},
                                                                   {"HUGGINGFACE_HUB_CACHE", "."},
                                                                   {"HF_HOME", "hub"},
                                                                   {"XDG_CACHE_HOME", "huggingface/hub"},
                                                                   {"HOME", ".cache/huggingface/hub"}}};
  for (const auto& [variable, below] : places) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != 0) return (expand_home(value) / below).lexically_normal();
  }
  return {};
}

bool is_safetensors(const Path& path) { return read_file(path, 9).ends_with('{') || extension(path) == ".safetensors"; }

Safetensors read_safetensors(const Path& path) {
  const std::string bytes = read_file(path);
  return with_place([&] { return path.string(); }, [&] { return Safetensors::parse(bytes); });
}

NamedArrays to_arrays(const TensorMap& tensors) {
  NamedArrays arrays;
  for (const auto& [name, tensor] : tensors) {
    const Element element = Element::named(tensor.dtype);
    Array& array = arrays[name] = {tensor.shape, std::vector<double>(tensor.bytes.size() / element.size)};
    for (std::size_t index = 0; index < array.values.size(); ++index)
      array.values[index] = element.read(tensor.bytes, index);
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
  if (fs::is_regular_file(expand_home(name))) return expand_home(name);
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
      "or give a safetensors or .pt file with {2}",
      name, hub_cache().string(), option_name("weights"));
}

NamedArrays read_weights(const Path& path) {
  if (is_safetensors(path)) return to_arrays(read_safetensors(path).tensors);
  const TorchFile file(path);
  return with_place([&] { return path.string(); }, [&] { return read_state_dict(file); });
}

Metadata read_metadata(const Path& path) { return is_safetensors(path) ? read_safetensors(path).metadata : Metadata(); }

}  // namespace archcast::io
