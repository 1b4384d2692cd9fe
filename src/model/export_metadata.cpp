#include "model/export_metadata.hpp"

#include "core/version.hpp"
#include "data/serial.hpp"
#include "gp/label_model.hpp"
#include "model/operators/fitting.hpp"
#include "model/regressors/layer_regressor.hpp"
#include "model/regressors/operator_regressor.hpp"

namespace archcast::model {
namespace {

/// The outputs that take architectures, with their sources numbered among themselves.
Json describe_heads(const Json& outputs) {
  Json heads = Json::array();
  Indices head_of;
  for (const Json& output : outputs) {
    head_of.push_back(heads.size());
    if (output["prefix"].get<std::string>().empty()) continue;
    const Json& regressor = output["regressor"];
    Indices sources;
    for (const std::size_t source : regressor.value("sources", Indices())) sources.push_back(head_of[source]);
    heads.push_back({{"label", output["label"]},
                     {"context", output["context"]},
                     {"takes_task", output["any_task"]},
                     {"rows", output["rows"]},
                     {"transform", regressor.value("transform", "linear")},
                     {"trust", regressor.value("trust", 0.0)},
                     {"layer_output", regressor.value("index", -1)},
                     {"sources", sources},
                     {"retired", output["replaced"]},
                     {"origin", output["origin"]},
                     {"verdict", output["verdict"]}});
    if (regressor.contains("scale")) heads.back()["scale"] = regressor["scale"];
  }
  return heads;
}

Json describe_predictor(const Predictor& predictor, const Json& outputs) {
  Json layer_outputs = Json::array();
  for (const Json& output : outputs) {
    const Json& regressor = output["regressor"];
    if (regressor["kind"] == LayerRegressor::kind)
      layer_outputs[regressor["index"].get<std::size_t>()] = regressor["about"];
  }

  const space::Space& space = *predictor.space;
  std::vector<int> resolutions;
  if (!space.has_resolution()) {
    resolutions = space.resolutions();
  } else if (!predictor.seen_numbers.empty()) {
    const auto& seen = predictor.seen_numbers[*space.resolution_index()];
    resolutions.assign(seen.begin(), seen.end());
  }
  const auto& encoder = predictor.features.encoder;
  const EncoderSettings settings =
      encoder ? encoder->settings()
              : EncoderSettings{.model = {.encoder = {.layers = 0}, .structure = predictor.features.derived}};
  return {{"space", space.spec()},
          {"labels", predictor.labels},
          {"heads", describe_heads(outputs)},
          {"layer_outputs", layer_outputs},
          {"resolution", space.resolution(predictor.usual_numbers)},
          {"least_resolution", resolutions.empty() ? 0 : resolutions.front()},
          {"most_resolution", resolutions.empty() ? 0 : resolutions.back()},
          {"resolutions", resolutions},
          {"noise", settings.noise},
          {"extractor", predictor.extractor},
          {"catalog", predictor.catalog},
          {"model", settings.model},
          {"network", encoder != nullptr},
          {"features", predictor.features.structure->known_names()},
          {"task_features", predictor.task_features.names()}};
}

/// As a sum of bends, which any framework can compute in one line.
Json describe_warp(const gp::Warp& warp) {
  const auto slope_after = [&](std::size_t knot) {
    return (warp.values[knot + 1] - warp.values[knot]) / (warp.knots[knot + 1] - warp.knots[knot]);
  };
  const std::vector<double> knots(warp.knots.begin(), warp.knots.end() - 1);
  std::vector<double> bends{0};
  for (std::size_t knot = 1; knot < knots.size(); ++knot) bends.push_back(slope_after(knot) - slope_after(knot - 1));
  return {{"offset", warp.values[0] - (slope_after(0) * knots[0])},
          {"slope", slope_after(0)},
          {"knots", knots},
          {"bends", bends},
          {"logarithm", warp.logarithm},
          {"least", warp.least},
          {"most", warp.most}};
}

/// How inputs are scaled, and how each head's output is taken back to its label's unit.
Json describe_normalisation(const io::TensorMap& tensors) {
  Json result{{"nodes", {{"scale", 2}, {"shift", -1}}}, {"features", Json::object()}, {"heads", Json::object()}};
  for (const auto& [name, tensor] : tensors) {
    const std::string owner = name.substr(0, name.find_last_of("._"));
    if (name.ends_with("_centre") && tensors.contains(owner + "_scale")) {
      result["features"][owner] = {{"centre", tensor.values<float>()},
                                   {"scale", tensors.at(owner + "_scale").values<float>()}};
    } else if (name.starts_with("head") && name.ends_with("bounds")) {
      result["heads"][name.substr(0, name.find('.'))] =
          describe_warp(gp::LabelModel::load(io::tensors_below(tensors, name.substr(0, owner.size() + 1))).warp);
    }
  }
  return result;
}

}  // namespace

Predictor without_score_model(Predictor predictor) {
  predictor.score_model.reset();
  return predictor;
}

Predictor only_score_model(const Predictor& predictor) {
  return {.space = predictor.space,
          .features = {predictor.features.structure},
          .usual_numbers = predictor.space->usual_numbers(),
          .score_model = predictor.score_model};
}

bool has_torchscript_form(const Predictor& predictor) {
  if (!predictor.space->has_points()) return !predictor.outputs_of(data::latency_label).empty();
  // The script of the latency head takes the operators of a file, and cannot build those of a point.
  if (std::ranges::any_of(predictor.outputs,
                          [](const Output& output) { return as_operator_regressor(output.regressor) != nullptr; }))
    return false;
  if (predictor.features.structure->of_graphs() && !predictor.outputs.empty()) return false;
  // The layers of a cell's network depend on its edges, and only the space can build them.
  const auto sums_layers = [](const Output& output) {
    return output.regressor->takes(Input::layers) && output.regressor->takes(Input::architectures);
  };
  return predictor.space->shape().shared_arcs || std::ranges::none_of(predictor.outputs, sums_layers);
}

Json export_metadata(const Predictor& predictor, const ModelContent& content) {
  const bool is_score_model = predictor.outputs.empty();
  Json metadata{{"format", is_score_model ? score_format : predictor_format},
                {"version", export_version},
                {"archcast", version()}};
  metadata.update(is_score_model ? predictor.score_model->info.to_json()
                                 : describe_predictor(predictor, content.manifest["outputs"]));
  return metadata;
}

std::string safetensors_export(const Predictor& predictor, const std::string& config) {
  ModelContent content = store_model(predictor);
  const space::Space& space = *predictor.space;
  if (space.shape().shared_arcs)
    content.tensors["adjacency"] = io::StoredTensor::of(space.adjacency({}), {1, space.nodes(), space.nodes()});

  const Json about = export_metadata(predictor, content);
  // An export with no run knows only its space and sizes. JSON is YAML too.
  return content.serialise(
      {{"archcast", dump(about, -1)},
       {"config", config.empty() ? dump({{"space", about.at("space")}, {"model", about.at("model")}}) : config},
       {"operations", dump(space.shape().operations, -1)},
       {"normalisation", dump(describe_normalisation(content.tensors), -1)}});
}

}  // namespace archcast::model
