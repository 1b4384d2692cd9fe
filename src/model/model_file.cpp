#include "model/model_file.hpp"

#include "core/version.hpp"
#include "data/serial.hpp"
#include "io/download.hpp"
#include "model/curve_model.hpp"
#include "model/first_release.hpp"
#include "model/regressors/registry.hpp"
#include "space/built_graphs.hpp"
#include "space/network_space.hpp"
#include "space/registry.hpp"
#include "space/subnets.hpp"

namespace archcast::model {
namespace {

constexpr const char* manifest_key = "archcast_model";
constexpr const char* checksum_key = "archcast_sha256";

/// It covers every tensor and all other metadata, in an order that does not depend on the file's layout.
std::string checksum_of(const io::Safetensors& file) {
  Json digests = Json::array();
  for (const auto& [key, value] : file.metadata) {
    if (key != checksum_key) digests.push_back(Json::array({key, io::sha256(value)}));
  }
  for (const auto& [name, tensor] : file.tensors)
    digests.push_back(Json::array({name, tensor.dtype, tensor.shape, io::sha256(tensor.bytes)}));
  return io::sha256(dump(digests, -1));
}

std::string table_name(std::size_t index) { return fmt::format("features.sum{}", index); }

Json store_features(const Features& features, io::TensorMap& tensors) {
  const space::FeatureTables& tables = features.structure->tables();
  for (std::size_t index = 0; index < tables.sums.size(); ++index) {
    const space::SumTable& table = tables.sums[index];
    const int width = table.levels * table.columns;
    tensors[table_name(index)] = io::StoredTensor::of(table.weights, {std::ssize(table.weights) / width, width});
  }
  Json json{{"tables", tables}, {"derived", features.derived}, {"encoder", nullptr}};
  if (!features.structure->known().empty()) json["known"] = features.structure->known();
  if (features.structure->of_graphs()) json["of_graphs"] = true;
  if (features.encoder) {
    json["encoder"] = features.encoder->settings();
    io::add_tensors(tensors, "", features.encoder->tensors());
  }
  return json;
}

Features restore_features(const Json& json, const RegressorReader& reader) {
  // The first release's files name no tables, since they all have those of their space.
  const bool stored = json.contains("tables");
  space::FeatureTables tables = stored ? json.at("tables").get<space::FeatureTables>() : reader.space->feature_tables();
  for (std::size_t index = 0; stored && index < tables.sums.size(); ++index)
    tables.sums[index].weights = io::tensor_named(reader.tensors, table_name(index)).values<float>();

  Features features{.structure = std::make_shared<StructureFeatures>(reader.space, std::move(tables),
                                                                     json.value("known", std::vector<KnownFeature>()),
                                                                     json.value("of_graphs", false)),
                    .derived = json.at("derived")};
  if (!json.at("encoder").is_null())
    features.encoder = reader.networks("a model with a trained network")
                           .load_encoder(*features.structure, json.at("encoder"), reader.tensors, reader.runner);
  return features;
}

/// The points that show whether a function makes the graphs that the model learned from.
Json store_witnesses(const space::Space& space) {
  Json list = Json::array();
  for (const auto& [point, fingerprint] : space.built_graphs()->witnesses())
    list.push_back({{"point", space.spell(point)}, {"fingerprint", fingerprint}});
  return list;
}

space::SpacePtr restore_space(const Json& manifest) {
  space::SpacePtr plain = space::make_space(manifest.at("space"));
  if (!manifest.contains("networks")) return plain;
  space::SpacePtr space = space::with_network(plain, nullptr, {});
  std::map<space::Architecture, std::uint64_t> witnesses;
  for (const Json& entry : manifest.at("networks"))
    witnesses[space->parse(entry.at("point").get<std::string>())] = entry.at("fingerprint");
  space->built_graphs()->expect_witnesses(std::move(witnesses));
  return space;
}

Json store_outputs(const std::vector<Output>& outputs, io::TensorMap& tensors) {
  Json list = Json::array();
  std::vector<RegressorPtr> earlier;
  int head = 0;  // Exports call an output that takes architectures a head, and number only those.
  for (const Output& output : outputs) {
    const std::string prefix = output.regressor->takes(Input::architectures) ? fmt::format("head{}.", head++) : "";
    list.push_back({{"label", output.label},
                    {"context", output.context},
                    {"any_task", output.any_task},
                    {"rows", output.rows},
                    {"batch", output.batch},
                    {"replaced", output.source_only},
                    {"origin", output.origin},
                    {"conditions", output.conditions},
                    {"verdict", output.verdict},
                    {"support", *output.support},
                    {"prefix", prefix},
                    {"regressor", output.regressor->save({tensors, prefix, earlier})}});
    earlier.push_back(output.regressor);
  }
  return list;
}

std::vector<Output> restore_outputs(const Json& list, RegressorReader& reader) {
  std::vector<Output> outputs;
  for (const Json& entry : list) {
    reader.prefix = entry.at("prefix");
    const Origin usual_origin = entry.at("regressor").contains("sources") ? Origin::adapted : Origin::trained;
    outputs.push_back({entry.at("label"), entry.at("context"), entry.at("any_task"), entry.at("rows"),
                       entry.at("batch"), entry.at("replaced"), entry.value("origin", usual_origin),
                       load_regressor(entry.at("regressor"), reader),
                       std::make_shared<Support>(entry.value("support", Support())), entry.value("conditions", ""),
                       entry.value("verdict", Verdict::useful)});
    reader.earlier.push_back(outputs.back().regressor);
  }
  return outputs;
}

/// Checks what later code relies on, and what no single part could check while it was read.
void check_consistency(const Predictor& predictor) {
  const std::size_t numbers = predictor.space->numbers().size();
  const space::Grids& seen = predictor.seen_numbers;
  const bool numbers_fit = predictor.usual_numbers.size() == numbers && (seen.empty() || seen.size() == numbers) &&
                           std::ranges::none_of(seen, &std::vector<double>::empty);
  const auto& encoder = predictor.features.encoder;
  const TaskFeatures& described = predictor.task_features;
  const bool tasks_fit =
      described.empty() == described.tasks.empty() && std::ranges::all_of(predictor.outputs, [&](const Output& output) {
        if (!output.any_task) return true;
        if (output.origin == Origin::shared) return !described.empty();
        return encoder && encoder->settings().task_features == std::ssize(described.columns);
      });
  const bool labels_fit = std::ranges::none_of(
      predictor.labels, [&](const data::LabelSpec& label) { return predictor.outputs_of(label.name).empty(); });
  const bool supports_fit = std::ranges::all_of(predictor.outputs, [&](const Output& output) {
    const Support& support = *output.support;
    return (support.numbers.empty() || support.numbers.size() == numbers) &&
           (support.choices.empty() ||
            std::ranges::equal(predictor.space->shape().choices, support.choices, std::ranges::includes)) &&
           std::ranges::all_of(support.ranges,
                               [&](const Range& range) { return range.only_with_node < predictor.space->nodes(); });
  });
  if (!numbers_fit || !tasks_fit || !labels_fit || !supports_fit)
    fail("the parts of its manifest do not fit each other");
}

ModelContent parse_model_file(std::string_view bytes, const Path& path, const Runner& runner) {
  io::Safetensors file = io::Safetensors::parse(bytes);
  if (!file.metadata.contains(manifest_key) && !file.metadata.contains(checksum_key)) {
    ModelContent content = convert_first_release(std::move(file));
    runner.warn("{}: this export is of the first release, which gave it no checksum", path.string());
    return content;
  }
  if (file.metadata[checksum_key] != checksum_of(file)) fail("it does not match its checksum, so it is damaged");
  return {parse_json(file.metadata[manifest_key]), std::move(file.tensors)};
}

}  // namespace

std::string ModelContent::serialise(io::Metadata more) const {
  io::Safetensors file{std::move(more), tensors};
  file.metadata["format"] = "pt";
  file.metadata[manifest_key] = dump(manifest, -1);
  file.metadata[checksum_key] = checksum_of(file);
  return file.serialise();
}

ModelContent store_model(const Predictor& predictor) {
  ModelContent content;
  content.manifest = {{"version", model_version},
                      {"archcast", version()},
                      {"space", predictor.space->spec()},
                      {"labels", predictor.labels},
                      {"usual_numbers", predictor.usual_numbers},
                      {"seen_numbers", predictor.seen_numbers},
                      {"extractor", predictor.extractor},
                      {"catalog", predictor.catalog},
                      {"features", store_features(predictor.features, content.tensors)},
                      {"outputs", store_outputs(predictor.outputs, content.tensors)},
                      {"score", nullptr}};
  if (predictor.needs_built_graphs()) content.manifest["networks"] = store_witnesses(*predictor.space);
  if (!predictor.task_features.empty()) content.manifest["task_features"] = predictor.task_features;
  if (predictor.curves) content.manifest["curves"] = predictor.curves->store(content.tensors);
  if (predictor.score_model) {
    // A score model that is alone in its file keeps the plain names that exports have always given it.
    const std::string prefix = predictor.outputs.empty() ? "" : "score.";
    content.manifest["score"] = {{"prefix", prefix}, {"info", predictor.score_model->info.to_json()}};
    io::add_tensors(content.tensors, prefix, predictor.score_model->tensors);
  }
  return content;
}

Predictor restore_model(const ModelContent& content, const Networks& networks, const Runner& runner) {
  const Json& manifest = content.manifest;
  RegressorReader reader{content.tensors, restore_space(manifest), networks, runner};
  Predictor predictor{.space = reader.space,
                      .labels = manifest.at("labels"),
                      .outputs = restore_outputs(manifest.at("outputs"), reader),
                      .features = restore_features(manifest.at("features"), reader),
                      .usual_numbers = manifest.at("usual_numbers"),
                      .seen_numbers = manifest.at("seen_numbers"),
                      .extractor = manifest.at("extractor"),
                      .catalog = manifest.at("catalog"),
                      .task_features = manifest.value("task_features", TaskFeatures())};
  if (const Json& score = manifest.at("score"); !score.is_null()) {
    io::TensorMap tensors = io::tensors_below(content.tensors, score.at("prefix"));
    std::erase_if(tensors, [](const auto& entry) { return entry.first.starts_with("features."); });
    predictor.score_model = std::make_shared<ScoreModel>(
        ScoreModel{ScoreInfo::from_json(score.at("info"), reader.space), std::move(tensors)});
  }
  if (manifest.contains("curves"))
    predictor.curves = std::make_shared<CurveModels>(
        CurveModels::restore(manifest.at("curves"), content.tensors, *predictor.features.structure));
  check_consistency(predictor);
  if (manifest.at("version") < 3) predictor.keep_usual_numbers_within(predictor.seen_numbers);
  return predictor;
}

Predictor read_model(const Path& file, const Networks& networks, const Runner& runner) {
  const std::string start = read_file(file, 9);
  std::optional<io::TorchFile> archive;
  std::string bytes;
  if (start.starts_with("PK\x03\x04")) {
    archive.emplace(file);
  } else if (io::Safetensors::recognises(start)) {
    bytes = read_file(file);
  } else if (start.starts_with("\x89HDF") || position({".csv", ".yaml"}, extension(file))) {
    fail("{}: this is data or a config, and a model is needed; `archcast train` makes one", file.string());
  } else {
    fail("{}: this is not a model or export of archcast, or it is cut short or damaged", file.string());
  }

  const auto content_of = [&] {
    // A TorchScript export carries the model file that it was made from. Only those of the first release do not.
    const std::string* model_file = archive ? archive->extra_file(model_file_name) : &bytes;
    return model_file != nullptr ? parse_model_file(*model_file, file, runner) : convert_first_release(*archive);
  };
  try {
    ModelContent content = with_place([&] { return file.string(); }, content_of);
    content.manifest["space"] = space::with_supernet_in(content.manifest.at("space"), file.parent_path());
    check_version(file.string(), "model", content.manifest.at("version").get<long>(), model_version);
    return with_place([&] { return file.string(); }, [&] { return restore_model(content, networks, runner); });
  } catch (const Json::exception& error) {
    fail("{}: its manifest is damaged ({})", file.string(), error.what());
  }
}

}  // namespace archcast::model
