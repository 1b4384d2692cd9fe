#include "api/config/config.hpp"

#include "api/calls.hpp"
#include "api/run/folder.hpp"
#include "core/error.hpp"
#include "core/limits.hpp"
#include "data/label_table.hpp"
#include "io/importers/hugging_face.hpp"
#include "io/importers/importers.hpp"
#include "io/settings.hpp"
#include "space/registry.hpp"
#include "space/subnets.hpp"

namespace archcast::api {
namespace {

void read_space(io::Settings& settings, space::SpaceSpec& space) {
  if (settings.members("space").empty()) {
    settings.read("space", space.name);
  } else {
    settings.read("space.kind", space.name = "chain");
    // A transformer's positions are of another kind than a chain's.
    const bool is_list = !settings.has("space.embed_dim");
    if (is_list && (settings.has("space.positions") || settings.has("space.choices"))) {
      settings.read("space.positions", space.positions);
      settings.read("space.choices", space.choices);
    }
    for (const std::string& key : settings.members("space")) {
      if (Paths folder; key == space::supernet_setting) {
        settings.read("space." + key, folder);
        if (!folder.empty()) space.settings[key] = folder.front().string();
      } else if (key != "kind" && !(is_list && position({"positions", "choices"}, key)) && settings.has("space." + key))
        space.settings[key] = settings.read_tree("space." + key);
    }
  }
  try {
    space = space::make_space(space)->spec();
  } catch (const UserError& error) {
    settings.reject("space", std::string("is wrong: ") + error.what());
    space = {};
  }
}

bool names_config_file(const std::string& text) { return position({".yaml", ".yml"}, extension(text)).has_value(); }

/// A list of names, or a map from names to what they are.
std::vector<data::LabelSpec> read_labels(io::Settings& settings, bool describes_tasks) {
  Strings names = settings.members("data.labels");
  const bool described = !names.empty();
  if (!described) settings.read("data.labels", names);
  std::vector<data::LabelSpec> labels;
  Strings taken = data::subject_columns();
  for (const std::string& name : names) {
    data::LabelSpec& label = labels.emplace_back(data::default_label(data::column_key(name)));
    if (position(taken, label.name))
      settings.reject("data.labels", "cannot have " + excerpt(name) + ", which names another column");
    taken.insert(taken.end(), {label.name, label.name + "_lo", label.name + "_hi", label.name + "_outside"});

    if (describes_tasks && label.per == data::Per::none) label.per = data::Per::task;
    if (!described) continue;
    settings.read("data.labels." + name + ".per", label.per, data::per_names);
    settings.read("data.labels." + name + ".transform", label.transform, data::transform_names);
    if (const std::string key = "data.labels." + name + ".better"; label.direction || settings.is_given(key))
      settings.read(key, label.direction.emplace(label.direction.value_or(data::Direction::maximize)),
                    data::better_names);
    for (const auto& [key, bound] : {std::pair(".low", &label.least), std::pair(".high", &label.most)}) {
      if (settings.has("data.labels." + name + key)) settings.read("data.labels." + name + key, *bound, {-1e30, 1e30});
    }
    if (label.least >= label.most) settings.reject("data.labels." + name + ".high", "must be above low");
  }
  return labels;
}

/// Reads `data.features`, and checks that no column has two roles.
void read_features(io::Settings& settings, RunConfig& config) {
  settings.read("data.features", config.features);
  if (config.features.size() > limits::known_features) {
    settings.reject("data.features", fmt::format("takes {} columns at most", limits::known_features));
    return;
  }
  if (config.task_features.size() > limits::task_features) {
    settings.reject("data.task_features", fmt::format("takes {} columns at most", limits::task_features));
    return;
  }
  Strings taken{"task", "hardware", "split", data::failure_label};
  for (const data::LabelSpec& label : config.labels) taken.push_back(label.name);
  if (config.labels.empty()) taken.insert(taken.end(), {data::accuracy_label, data::latency_label});
  const auto claim = [&](const std::string& key, const std::string& name) {
    if (data::column_key(name).empty() || position(taken, data::column_key(name)))
      settings.reject(key, "cannot have " + excerpt(name) + ", which names a label or another column");
    taken.push_back(data::column_key(name));
  };
  // As a task feature, `classes` counts a task's classes. Otherwise it lists them.
  for (std::string& name : config.task_features) {
    claim("data.task_features", name = data::column_key(name));
    if (std::ranges::count(config.read.variables, name, data::column_key) > 0 ||
        std::ranges::count(config.read.ignored, name, data::column_key) > 0)
      settings.reject("data.task_features",
                      "has " + excerpt(name) + ", so take that out of space.variables and data.ignore");
  }
  taken.emplace_back("classes");
  for (const std::string& name : config.read.variables) claim("space.variables", name);
  for (std::string& name : config.features) claim("data.features", name = data::column_key(name));
}

void read_data(io::Settings& settings, RunConfig& config) {
  config.read.variables = space::variable_names(config.space);
  Paths tables;
  settings.read("data.table", tables);
  if (config.table.empty()) config.table = tables;
  settings.read("data.tasks", config.tasks);
  settings.read("data.task_features", config.task_features);
  settings.read("data.layers", config.layers);
  settings.read("data.networks", config.networks);
  settings.read("data.skip_broken", config.read.skip_broken);
  const Strings batched = settings.members("data.batch");
  if (batched.empty()) settings.read("data.batch", config.fit.batches[""] = 1, {1, 1e6});
  for (const auto& hardware : batched)
    settings.read("data.batch." + hardware, config.fit.batches[hardware] = 1, {1, 1e6});
  settings.read("data.hardware", config.read.hardware);
  settings.read("data.ignore", config.read.ignored);
  settings.read("data.encoding", config.read.encoding);
  settings.read("data.step", config.step);
  settings.read("data.keep_failed", config.fit.keep_failed);
  Strings shapes;
  for (const std::string& name : settings.members("data.input_shape", true)) {
    // Part of a name such as "input.1" is listed too.
    if (!settings.members("data.input_shape." + name).empty()) continue;
    std::string shape;
    settings.read("data.input_shape." + name, shape);
    shapes.push_back(fmt::format("{}={}", name, shape));
  }
  if (shapes.empty()) settings.read("data.input_shape", shapes);
  config.read.inputs.shapes = join(shapes, " ");
  std::string format = "auto";
  settings.read("data.format", format);
  if (lower(format) != "auto") config.read.format = lower(format);
  if (!config.read.format.empty() && !position(io::importer_names(), config.read.format))
    settings.reject("data.format",
                    fmt::format("must be auto, {}, not {}", listing(io::importer_names()), excerpt(format)));
  for (const auto& name : settings.members("data.columns"))
    settings.read("data.columns." + name, config.read.columns[name]);
  for (const auto& name : settings.members("data.scale"))
    settings.read("data.scale." + name, config.read.scale[name] = 1, {1e-12, 1e12});
  config.labels = read_labels(settings, !config.task_features.empty());
  read_features(settings, config);
  for (const data::LabelSpec& label : config.labels) config.fit.layer_labels.push_back(label.name);
  if (config.trains_predictor && config.table.empty() && !config.has_profile())
    settings.reject("data.table", "is needed: a table of measured architectures (or data.layers)");
}

void read_split(io::Settings& settings, data::SplitOptions& split) {
  settings.read("split.by", split.by);
  settings.read("split.test", split.test);
  settings.read("split.train", split.train);
  settings.read("split.valid", split.valid);
  settings.read("split.held_out", split.held_out);
  settings.read("split.unseen_archs", split.unseen_archs);
}

void read_transformer(io::Settings& settings, const std::string& section, model::TransformerOptions& options) {
  settings.read(section + ".layers", options.layers, {0, 64});
  settings.read(section + ".width", options.width, {1, 2048});
  settings.read(section + ".heads", options.heads, {1, 64});
  settings.read(section + ".feedforward", options.feedforward, {1, 8192});
  settings.read(section + ".dropout", options.dropout, {0, 0.9});
  if (options.width % options.heads != 0) {
    settings.reject(section + ".width",
                    fmt::format("must be a multiple of the {} heads, not {}", options.heads, options.width));
  }
}

void read_loop(io::Settings& settings, const std::string& section, model::LoopOptions& loop) {
  settings.read(section + ".steps", loop.steps, {0});
  settings.read(section + ".batch", loop.batch);
  settings.read(section + ".learning_rate", loop.learning_rate, {1e-12, 1e30});
  settings.read(section + ".schedule", loop.schedule, model::schedule_names);
  settings.read(section + ".warmup", loop.warmup, {0});
  settings.read(section + ".weight_decay", loop.weight_decay, {0, 100});
  settings.read(section + ".clip", loop.clip);
  settings.read(section + ".ema", loop.ema, {0, 0.99999});
  settings.read(section + ".check_every", loop.check_every);
  settings.read(section + ".patience", loop.patience, {0});
}

/// Where edges vary, the graph encoder has more to learn.
void use_defaults_for_cells(model::PredictorTraining& predictor) {
  predictor.model.encoder = {.layers = 4, .width = 64, .feedforward = 128};
  predictor.loop.steps = 4000;
  predictor.loop.batch = 128;
  predictor.loop.learning_rate = 0.002;
  predictor.objective.loss = model::Loss::both;
}

void read_predictor(io::Settings& settings, model::FitOptions& options) {
  // Whoever sets the encoder's sizes wants it trained.
  if (!settings.members("model.encoder").empty()) options.network = model::NetworkUse::always;
  settings.read("model.network", options.network, model::network_use_names);

  model::PredictorTraining& predictor = options.predictor;
  read_transformer(settings, "model.encoder", predictor.model.encoder);
  read_transformer(settings, "model.task", predictor.model.task);
  settings.read("model.structure", predictor.model.structure);
  settings.read("model.hidden", predictor.model.hidden, {1, 4096});
  settings.read("model.head", predictor.model.head, model::head_kind_names);
  settings.read("model.inducing", predictor.model.inducing, {1, 4096});
  read_loop(settings, "train", predictor.loop);
  settings.read("train.loss", predictor.objective.loss, model::loss_names);
  settings.read("train.noise", predictor.objective.noise, {0, 100});
  settings.read("train.samples", predictor.objective.samples, {1, 1000});
}

void read_layer_model(io::Settings& settings, RunConfig& config) {
  settings.read("model.latency", config.fit.latency, model::latency_model_names);
  settings.read("model.edges", config.fit.edges);
  settings.read("model.graph_features", config.fit.graph_features);
  settings.read("layers.members", config.fit.layers.model.members, {1, 64});
  settings.read("layers.width", config.fit.layers.model.width, {1, 4096});
  settings.read("layers.depth", config.fit.layers.model.depth, {1, 32});
  read_loop(settings, "layers.train", config.fit.layers.loop);
}

/// One path, or none.
Path read_path(io::Settings& settings, const std::string& key) {
  Paths paths;
  settings.read(key, paths);
  if (paths.size() > 1) settings.reject(key, "takes one path, not a list");
  return paths.empty() ? Path() : paths.front();
}

std::vector<int> read_resolutions(io::Settings& settings, const std::string& key, const space::SpaceSpec& space) {
  Strings texts;
  settings.read(key, texts);
  std::vector<int> resolutions;
  try {
    for (const std::string& text : texts) {
      const auto resolution = parse_integer(text);
      if (!resolution) fail("{} is not a whole number", excerpt(text));
      space::make_space(space)->check_resolution(*resolution);
      resolutions.push_back(static_cast<int>(*resolution));
    }
  } catch (const UserError& error) {
    settings.reject(key, std::string("is wrong: ") + error.what());
  }
  return resolutions;
}

void read_models(io::Settings& settings, RunConfig& config) {
  Strings models{"predictor"};
  settings.read("models", models);
  config.trains_predictor = std::erase(models, "predictor") > 0;
  config.trains_score = std::erase(models, "score") > 0;
  if (!models.empty() || !(config.trains_predictor || config.trains_score))
    settings.reject("models",
                    "takes predictor, score or both" + (models.empty() ? "" : ", not " + excerpt(models.front())));
}

void read_score(io::Settings& settings, RunConfig& config) {
  settings.read("score.from", config.score_source, std::array<std::string_view, 2>{"auto", "space"});
  settings.read("score.samples", config.score_samples, {2, 2e7});
  config.score_resolutions = read_resolutions(settings, "score.resolutions", config.space);
  model::Sde& sde = config.score.sde;
  settings.read("score.sde.kind", sde.kind, model::sde_names);
  settings.read("score.sde.sigma_min", sde.sigma_min, {0.001, 1000});
  settings.read("score.sde.sigma_max", sde.sigma_max, {0.001, 1000});
  settings.read("score.sde.beta_min", sde.beta_min, {0.001, 50});
  settings.read("score.sde.beta_max", sde.beta_max, {0.001, 50});
  if (sde.sigma_max <= sde.sigma_min) settings.reject("score.sde.sigma_max", "must be above sigma_min");
  if (sde.beta_max < sde.beta_min) settings.reject("score.sde.beta_max", "must not be below beta_min");
  read_transformer(settings, "score.encoder", config.score.model.encoder);
  settings.read("score.head.joined", config.score.model.joined);
  settings.read("score.head.layers", config.score.model.head_layers, {0, 16});
  settings.read("score.head.width", config.score.model.head_width, {1, 8192});
  read_loop(settings, "score.train", config.score.loop);
}

void read_supernet(io::Settings& settings, RunConfig& config) {
  neural::SupernetTraining& supernet = config.supernet;
  supernet.images = read_path(settings, "data.images");
  if (supernet.images.empty())
    settings.reject("data.images", "is needed: a folder with a folder of images for each class");
  supernet.start = read_path(settings, "supernet.start");
  supernet.resolutions = read_resolutions(settings, "supernet.resolutions", config.space);
  settings.read("supernet.subnets", supernet.subnets, {0, 64});
  settings.read("supernet.distillation", supernet.distillation, {0, 1});
  settings.read("supernet.valid", supernet.valid, {0, 0.5});
  settings.read("supernet.freeze_norms", supernet.freeze_norms);
  read_loop(settings, "supernet.train", supernet.loop);
  if (supernet.loop.batch < 2) settings.reject("supernet.train.batch", "must be 2 or more, for the batch norms");
}

/// Data may move, as it is compared by content. A diverged run needs a lower rate, and a short one more steps.
Json identity_of(const Json& values) {
  Json identity;
  for (const auto& [key, value] : values.items()) {
    const std::string last = key.substr(key.rfind('.') + 1);
    const bool changeable =
        key.find("train.") != std::string::npos && position({"learning_rate", "steps", "patience", "clip"}, last);
    if (!changeable &&
        !position({"data.table", "data.tasks", "data.layers", "data.networks", "data.images", "supernet.start"}, key))
      identity[key] = value;
  }
  return identity;
}

}  // namespace

space::SpaceSpec parse_space(const std::string& text) {
  if (std::error_code too_long; std::filesystem::exists(text, too_long) || extension(text) == ".safetensors") {
    if (const auto subnets = space::subnets_of_run(text)) return *subnets;
    if (io::is_hugging_face_config(text)) return io::read_hugging_face_config(text).space.value();
    if (extension(text) == ".safetensors" || RunFolder::is_run(text))
      return load_predictor(find_shipped(text), {}).space->spec();
  }
  const bool file = names_config_file(text);
  io::Settings settings(file ? io::ConfigSources{text} : io::ConfigSources{.overrides = {"space=" + text}});
  space::SpaceSpec space;
  read_space(settings, space);
  settings.finish(false);
  return space;
}

std::vector<data::LabelSpec> labels_beside_space(const std::string& text) {
  if (!names_config_file(text)) return {};
  io::Settings settings({text});
  std::vector<data::LabelSpec> labels = read_labels(settings, false);
  settings.finish(false);
  return labels;
}

Json space_setting(const space::SpaceSpec& spec) {
  if (spec.positions == 0 && spec.settings.is_null()) return spec.name;
  Json setting{{"kind", spec.name}};
  setting.update(spec.positions > 0 ? Json{{"positions", spec.positions}, {"choices", spec.choices}} : spec.settings);
  return setting;
}

RunConfig read_config(const io::ConfigSources& sources, const io::Input& table) {
  io::Settings settings(sources);
  RunConfig config;
  if (!table.empty()) config.table = {table};
  config.space_stated = settings.has("space");
  read_space(settings, config.space);
  settings.read("seed", config.fit.seed);
  if (settings.has("data.images") || !settings.members("supernet").empty()) {
    read_supernet(settings, config);
  } else {
    read_models(settings, config);
    read_data(settings, config);
    read_split(settings, config.split);
    if (space::make_space(config.space)->shape().variable_arcs) use_defaults_for_cells(config.fit.predictor);
    read_predictor(settings, config.fit);
    read_layer_model(settings, config);
    read_score(settings, config);
  }
  settings.finish();
  config.resolved = settings.resolved();
  config.identity = identity_of(settings.values());
  return config;
}

RunConfig read_predictor_config(io::Settings& settings) {
  RunConfig config;
  read_space(settings, config.space);
  settings.read("seed", config.fit.seed);
  read_data(settings, config);
  read_predictor(settings, config.fit);
  read_layer_model(settings, config);
  return config;
}

}  // namespace archcast::api
