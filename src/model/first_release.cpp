#include "model/first_release.hpp"

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "data/serial.hpp"
#include "model/export_metadata.hpp"
#include "model/regressors/layer_regressor.hpp"
#include "model/regressors/process_regressor.hpp"
#include "model/regressors/transfer_regressor.hpp"
#include "model/support_fitting.hpp"
#include "space/registry.hpp"

namespace archcast::model {
namespace {

[[noreturn]] void fail_as_no_model() {
  fail("this is not a model or export of archcast, or it is cut short or damaged");
}

/// Adds the tensors of a TorchScript module, and those of its children under dotted names.
void collect_tensors(const io::TorchFile& archive, const io::PyValue& module, const std::string& prefix,
                     io::TensorMap& tensors) {
  constexpr int deepest = 3;
  if (std::ranges::count(prefix, '.') > deepest) fail_as_no_model();
  const auto& items = module.state->items;
  for (std::size_t at = 0; at + 1 < items.size(); at += 2) {
    const io::PyValue& value = *items[at + 1];
    if (io::TorchFile::is_array(value)) {
      tensors[prefix + items[at]->text] = archive.stored_tensor(value);
    } else if (value.state != nullptr) {
      collect_tensors(archive, value, prefix + items[at]->text + '.', tensors);
    }
  }
}

/// A plain head was the tensor "line", and is now a Gaussian process of one input.
void convert_lines(io::TensorMap& tensors) {
  enum Slot : std::uint8_t { column, slope, intercept, deviation };
  io::TensorMap added;
  for (const auto& [name, tensor] : tensors) {
    if (!name.ends_with(".line") && !name.ends_with(".ratio_line")) continue;
    const auto line = tensor.values<double>();
    if (line.size() <= deviation) fail_as_no_model();
    const gp::LabelModel model{
        .process = gp::GaussianProcess::line(std::lround(line[column]), line[slope], line[intercept], line[deviation])};
    io::add_tensors(added, name.substr(0, name.size() - std::string_view("line").size()), model.save());
  }
  tensors.merge(added);  // This keeps the head's own warp and interval.
}

Json layer_settings(const Json& metadata, int index) {
  return {{"kind", LayerRegressor::kind}, {"index", index}, {"about", metadata.at("layer_outputs").at(index)}};
}

Json regressor_settings(const Json& metadata, const Json& head, const std::string& prefix,
                        const io::TensorMap& tensors) {
  if (const int index = head.at("layer_output"); index >= 0) return layer_settings(metadata, index);
  if (head.at("sources").empty()) return {{"kind", ProcessRegressor::kind}, {"trust", head.at("trust")}};
  // The scale was not recorded. Only that of errors has a warp that bends.
  const bool bends = io::tensor_named(tensors, prefix + "head_knots").values<double>().size() > 1;
  const char* scale = head.at("transform") == "log" ? "log" : (bends ? "error" : "linear");
  return {{"kind", TransferRegressor::kind}, {"scale", scale}, {"sources", head.at("sources")}};
}

/// The heads in their order, and then the layer model's outputs that are not heads.
Json convert_outputs(const Json& metadata, const io::TensorMap& tensors) {
  const Json& layer_outputs = metadata.at("layer_outputs");
  std::set<int> among_heads;
  Json outputs = Json::array();
  for (const Json& head : metadata.at("heads")) {
    const std::string prefix = fmt::format("head{}.", outputs.size());
    const int layer_output = head.at("layer_output");
    among_heads.insert(layer_output);
    outputs.push_back({{"label", head.at("label")},
                       {"context", head.at("context")},
                       {"any_task", head.at("takes_task")},
                       {"rows", head.at("rows")},
                       {"batch", layer_output < 0 ? 1 : layer_outputs.at(layer_output).at("batch").get<int>()},
                       {"replaced", head.at("retired")},
                       {"prefix", prefix},
                       {"regressor", regressor_settings(metadata, head, prefix, tensors)}});
  }
  for (int index = 0; index < layer_outputs.size(); ++index) {
    if (among_heads.contains(index)) continue;
    const Json& about = layer_outputs[index];
    outputs.push_back({{"label", about.at("label")},
                       {"context", about.at("context")},
                       {"any_task", false},
                       {"rows", 0},
                       {"batch", about.at("batch")},
                       {"replaced", false},
                       {"prefix", ""},
                       {"regressor", layer_settings(metadata, index)}});
  }
  return outputs;
}

/// The first release recorded only the resolutions that all its processes together had seen.
void add_supports(const space::Space& space, ModelContent& content) {
  const space::Grids numbers = content.manifest["seen_numbers"];
  if (numbers.empty()) return;
  const std::vector<data::LabelSpec> labels = content.manifest["labels"];
  Json& outputs = content.manifest["outputs"];
  // An adapted head was fitted to its sources' predictions at any resolution, so those must stay as they were.
  const bool adapted = std::ranges::any_of(
      outputs, [](const Json& output) { return output["regressor"]["kind"] == TransferRegressor::kind; });
  for (Json& output : outputs) {
    const auto label = std::ranges::find(labels, output["label"].get<std::string>(), &data::LabelSpec::name);
    if (label == labels.end() || output["regressor"]["kind"] == LayerRegressor::kind) continue;
    const bool is_process = output["regressor"]["kind"] == ProcessRegressor::kind;
    const std::string prefix = output["prefix"].get<std::string>() + (is_process ? "" : "head_");
    const gp::Warp warp = gp::LabelModel::load(io::tensors_below(content.tensors, prefix)).warp;
    output["support"] =
        support_of_numbers(*label, space, numbers, (warp.to_label_units(1) - warp.to_label_units(-1)) / 2);
    if (!adapted && numbers.front().size() == 1) output["regressor"]["constants"] = constant_numbers(numbers);
  }
}

void convert_predictor(const Json& metadata, const space::Space& space, ModelContent& content) {
  convert_lines(content.tensors);
  Json& manifest = content.manifest;
  for (const char* key : {"labels", "extractor", "catalog"}) manifest[key] = metadata.at(key);
  manifest["outputs"] = convert_outputs(metadata, content.tensors);
  manifest["usual_numbers"] = space.at_resolution({}, metadata.at("resolution")).numbers;
  if (space.has_resolution() && !metadata.value("resolutions", Json()).empty())
    manifest["seen_numbers"].push_back(metadata.at("resolutions"));
  add_supports(space, content);

  EncoderSettings encoder{.model = metadata.at("model"),
                          .feature_width = metadata.at("extractor").at("width"),
                          .noise = metadata.at("noise")};
  for (const Json& output : manifest["outputs"]) {
    if (output["regressor"]["kind"] == ProcessRegressor::kind) encoder.takes_task.push_back(output["any_task"]);
  }
  if (!encoder.takes_task.empty()) manifest["features"] = {{"derived", encoder.model.structure}, {"encoder", encoder}};
}

ModelContent convert_export(const std::string& metadata_text, io::TensorMap tensors) {
  Json metadata = parse_json(metadata_text);
  if (!metadata.is_object() || metadata.value("version", Json()) != 1) fail_as_no_model();
  const space::SpacePtr space = space::make_space(metadata.at("space"));
  ModelContent content{{{"version", 1},
                        {"space", metadata.at("space")},
                        {"labels", Json::array()},
                        {"usual_numbers", space->usual_numbers()},
                        {"seen_numbers", Json::array()},
                        {"extractor", Json::object()},
                        {"catalog", Json::object()},
                        {"features", {{"derived", true}, {"encoder", nullptr}}},
                        {"outputs", Json::array()},
                        {"score", nullptr}},
                       std::move(tensors)};
  if (metadata.at("format") == predictor_format) {
    convert_predictor(metadata, *space, content);
    return content;
  }
  if (metadata.at("format") != score_format) fail_as_no_model();
  std::vector<space::Numbers> combinations;
  for (const int resolution : metadata.at("resolutions"))
    combinations.push_back(space->at_resolution({}, resolution).numbers);
  metadata["combinations"] = combinations;
  content.manifest["score"] = {{"prefix", ""}, {"info", metadata}};
  return content;
}

}  // namespace

ModelContent convert_first_release(const io::TorchFile& archive) {
  const io::PyValue& root = archive.root();
  const io::PyValue* metadata = root.state == nullptr ? nullptr : root.state->find("metadata");
  // LibTorch wraps a typed dict in a call that restores the type.
  if (!root.items.empty() && root.item(0).find("first_moment") != nullptr)
    fail("this is a checkpoint, which only resumes training; name its run folder, or the model.safetensors there");
  if (metadata == nullptr) fail_as_no_model();
  io::TensorMap tensors;
  collect_tensors(archive, root, "", tensors);

  return convert_export(metadata->text, std::move(tensors));
}

ModelContent convert_first_release(io::Safetensors file) {
  if (file.metadata.contains("archcast_supernet"))
    fail("this is a supernet, which `measure accuracy` takes; a model comes from training on those labels");
  return convert_export(file.metadata["archcast"], std::move(file.tensors));
}

}  // namespace archcast::model
