#include "jobs/export.hpp"

#include "core/version.hpp"
#include "jobs/predict.hpp"
#include "nn/script.hpp"
#include "search/generator.hpp"
#include "train/run_folder.hpp"
#include "train/stored_tensor.hpp"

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

void write_tensors(const Path& file, const std::string& format, const ExportOptions& options) {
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
  const Path config = options.run / "config.yaml";
  // A bare export knows only its space and sizes. JSON is YAML too.
  metadata["config"] = std::filesystem::exists(config)
                           ? read_text(config)
                           : dump({{"space", about.at("space")}, {"model", about.value("model", Json())}});
  write_safetensors(options.out, std::move(stored), metadata);
}

}  // namespace

Outcome export_run(const ExportOptions& options) {
  check_not_input(options.out, options.run);
  const Path file = options.model.empty() ? RunFolder::find_exports(options.run).front()
                                          : RunFolder::find_export(options.run, options.model);
  const bool tensors =
      options.format.empty() ? extension(options.out) == ".safetensors" : options.format == "safetensors";
  Outcome outcome{fmt::format("Wrote {}\n", options.out.string()),
                  {{"out", options.out.string()}, {"format", tensors ? "safetensors" : "torchscript"}}};
  const bool score = is_score_model(file);
  if (score) {
    outcome.json["resolutions"] = Generator(file, {.device = "cpu"}).info().resolutions;
  } else {
    outcome.json["heads"] = Predictor(file, {.device = "cpu"}).info().heads;
  }
  if (tensors) {
    write_tensors(file, score ? score_format : predictor_format, options);
  } else {
    write_file(options.out, read_file(file));
  }
  return outcome;
}

}  // namespace archcast
