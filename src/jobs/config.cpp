#include "jobs/config.hpp"

#include "core/error.hpp"
#include "io/settings.hpp"

namespace archcast {
namespace {

void read_space(Settings& settings, SpaceSpec& space) {
  if (settings.members("space").empty()) {
    settings.read("space", space.name);
  } else {
    settings.read("space.kind", space.name = "chain");
    settings.read("space.positions", space.positions);
    settings.read("space.choices", space.choices);
  }
  try {
    space = make_space(space)->spec();
  } catch (const UserError& error) {
    settings.reject("space", std::string("is wrong: ") + error.what());
  }
}

/// A list of names, or a map from names to what they are.
std::vector<LabelSpec> read_labels(Settings& settings) {
  Strings names = settings.members("data.labels");
  const bool described = !names.empty();
  if (!described) settings.read("data.labels", names);
  std::vector<LabelSpec> labels;
  Strings taken = subject_columns();
  for (const std::string& name : names) {
    LabelSpec& label = labels.emplace_back(default_label(column_key(name)));
    if (position(taken, label.name))
      settings.reject("data.labels", "cannot have " + excerpt(name) + ", which names another column");
    taken.insert(taken.end(), {label.name, label.name + "_lo", label.name + "_hi"});
    if (!described) continue;
    settings.read("data.labels." + name + ".per", label.per, context_names);
    settings.read("data.labels." + name + ".transform", label.transform, transform_names);
    settings.read("data.labels." + name + ".better", label.better, better_names);
  }
  return labels;
}

void read_data(Settings& settings, RunConfig& config) {
  settings.read("data.table", config.table);
  settings.read("data.tasks", config.tasks);
  settings.read("data.layers", config.layers);
  settings.read("data.networks", config.networks);
  settings.read("data.skip_broken", config.read.skip_broken);
  const Strings batched = settings.members("data.batch");
  if (batched.empty()) settings.read("data.batch", config.batches[""] = 1, {1, 1e6});
  for (const auto& hardware : batched) settings.read("data.batch." + hardware, config.batches[hardware] = 1, {1, 1e6});
  settings.read("data.hardware", config.read.hardware);
  for (const auto& name : settings.members("data.columns"))
    settings.read("data.columns." + name, config.read.columns[name]);
  for (const auto& name : settings.members("data.scale"))
    settings.read("data.scale." + name, config.read.scale[name] = 1, {1e-12, 1e12});
  config.labels = read_labels(settings);
  if (config.table.empty() && !config.has_profile())
    settings.reject("data.table", "is needed: a table of measured architectures (or data.layers)");
}

void read_split(Settings& settings, SplitOptions& split) {
  settings.read("split.by", split.by);
  settings.read("split.test", split.test);
  settings.read("split.train", split.train);
  settings.read("split.valid", split.valid);
  settings.read("split.held_out", split.held_out);
}

void read_transformer(Settings& settings, const std::string& section, TransformerOptions& options) {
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

void read_loop(Settings& settings, const std::string& section, LoopOptions& loop) {
  settings.read(section + ".steps", loop.steps, {0});
  settings.read(section + ".batch", loop.batch);
  settings.read(section + ".learning_rate", loop.learning_rate, {1e-12, 1e30});
  settings.read(section + ".schedule", loop.schedule, schedule_names);
  settings.read(section + ".warmup", loop.warmup, {0});
  settings.read(section + ".weight_decay", loop.weight_decay, {0, 100});
  settings.read(section + ".clip", loop.clip);
  settings.read(section + ".ema", loop.ema, {0, 0.99999});
  settings.read(section + ".check_every", loop.check_every);
  settings.read(section + ".patience", loop.patience, {0});
}

void read_predictor(Settings& settings, PredictorTraining& predictor) {
  read_transformer(settings, "model.encoder", predictor.model.encoder);
  read_transformer(settings, "model.task", predictor.model.task);
  settings.read("model.structure", predictor.model.structure);
  settings.read("model.hidden", predictor.model.hidden, {1, 4096});
  settings.read("model.head", predictor.model.head, head_kind_names);
  settings.read("model.inducing", predictor.model.inducing, {1, 4096});
  read_loop(settings, "train", predictor.loop);
  settings.read("train.loss", predictor.objective.loss, loss_names);
  settings.read("train.noise", predictor.objective.noise, {0, 100});
  settings.read("train.samples", predictor.objective.samples, {1, 1000});
}

void read_layer_model(Settings& settings, RunConfig& config) {
  settings.read("model.latency", config.latency, std::array<std::string_view, 2>{"auto", "layers"});
  settings.read("layers.members", config.layer_model.model.members, {1, 64});
  settings.read("layers.width", config.layer_model.model.width, {1, 4096});
  settings.read("layers.depth", config.layer_model.model.depth, {1, 32});
  read_loop(settings, "layers.train", config.layer_model.loop);
}

/// Data may move, as it is compared by content. A diverged run needs a lower rate, and a short one more steps.
Json identity_of(const Json& values) {
  Json identity;
  for (const auto& [key, value] : values.items()) {
    const std::string last = key.substr(key.rfind('.') + 1);
    const bool changeable =
        key.find("train.") != std::string::npos && position({"learning_rate", "steps", "patience", "clip"}, last);
    if (!changeable && !position({"data.table", "data.tasks", "data.layers", "data.networks"}, key))
      identity[key] = value;
  }
  return identity;
}

}  // namespace

SpaceSpec parse_space(const std::string& text) {
  const bool file = position({".yaml", ".yml"}, extension(text)).has_value();
  Settings settings(file ? text : "", file ? Strings() : Strings{"space=" + text});
  SpaceSpec space;
  read_space(settings, space);
  settings.finish(false);
  return space;
}

RunConfig read_config(const Path& file, const Strings& overrides) {
  Settings settings(file, overrides);
  RunConfig config;
  config.space_stated = settings.has("space");
  read_space(settings, config.space);
  settings.read("seed", config.seed);
  read_data(settings, config);
  read_split(settings, config.split);
  read_predictor(settings, config.predictor);
  read_layer_model(settings, config);
  settings.finish();
  config.resolved = settings.resolved();
  config.identity = identity_of(settings.values());
  return config;
}

}  // namespace archcast
