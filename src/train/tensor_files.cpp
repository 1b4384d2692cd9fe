#include "train/tensor_files.hpp"

#include "data/serial.hpp"
#include "nn/script.hpp"

namespace archcast {
namespace {

using NamedTensors = std::map<std::string, Tensor>;

/// How inputs are scaled, and how each head's output is taken back to its label's unit. docs/exports.md has the rules.
Json describe_normalisation(const NamedTensors& tensors) {
  Json result{{"nodes", {{"scale", 2}, {"shift", -1}}}, {"features", Json::object()}, {"heads", Json::object()}};
  const auto values = [&](const std::string& name) { return to_vector(tensors.at(name)); };
  for (const auto& [name, tensor] : tensors) {
    const std::string owner = name.substr(0, name.find_last_of("._"));
    if (name.ends_with("_centre") && tensors.contains(owner + "_scale")) {
      result["features"][owner] = {{"centre", values(name)}, {"scale", values(owner + "_scale")}};
    } else if (name.ends_with(".scaling")) {
      const auto scaling = values(name);
      result["heads"][owner] = {{"offset", scaling[0]},
                                {"slope", scaling[1]},
                                {"knots", values(owner + ".knots")},
                                {"bends", values(owner + ".bends")},
                                {"logarithm", scaling[2] != 0},
                                {"least", scaling[3]},
                                {"most", scaling[4]}};
    }
  }
  return result;
}

}  // namespace

StoredTensor stored_tensor(std::string name, const Tensor& tensor) {
  static const std::map<torch::ScalarType, std::string> types{
      {torch::kFloat32, "F32"}, {torch::kFloat64, "F64"}, {torch::kInt64, "I64"}, {torch::kInt32, "I32"},
      {torch::kInt16, "I16"},   {torch::kUInt8, "U8"},    {torch::kBool, "BOOL"}};
  const Tensor values = tensor.detach().cpu().contiguous();
  const auto* bytes = static_cast<const char*>(values.const_data_ptr());
  return {std::move(name), types.at(values.scalar_type()), values.sizes().vec(), {bytes, bytes + values.nbytes()}};
}

void export_tensors(const Path& file, const std::string& format, const Path& config, const Path& out) {
  const auto [module, about] = load_script(file, format, torch::kCPU);
  NamedTensors tensors;
  std::vector<StoredTensor> stored;
  for (const auto& [name, tensor] : module.named_buffers()) {
    tensors[name] = tensor;
    stored.push_back(stored_tensor(name, tensor));
  }
  Metadata metadata{{"format", "pt"},
                    {"archcast", dump(about, -1)},
                    {"operations", dump(make_space(about.at("space").get<SpaceSpec>())->shape().operations, -1)},
                    {"normalisation", dump(describe_normalisation(tensors), -1)}};
  // A bare export knows only its space and sizes. JSON is YAML too.
  metadata["config"] = std::filesystem::exists(config)
                           ? read_text(config)
                           : dump({{"space", about.at("space")}, {"model", about.value("model", Json())}});
  write_safetensors(out, std::move(stored), metadata);
}

}  // namespace archcast
