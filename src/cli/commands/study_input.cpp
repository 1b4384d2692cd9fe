#include "cli/commands/study_input.hpp"

#include "data/conditions.hpp"
#include "data/label_table.hpp"
#include "io/sources.hpp"
#include "space/registry.hpp"

namespace archcast::cli {
namespace {

void read_plan(io::Settings& settings, analysis::StudyPlan& plan) {
  const Strings known(analysis::study_model_names.begin(), analysis::study_model_names.end());
  Strings models = known;
  settings.read("study.models", models);
  for (const std::string& name : models) {
    const auto model = static_cast<analysis::StudyModel>(position(known, lower(name)).value_or(0));
    if (!position(known, lower(name)))
      settings.reject("study.models", fmt::format("takes {}, not {}", listing(known), excerpt(name)));
    if (std::ranges::count(plan.models, model) == 0) plan.models.push_back(model);
  }
  if (models.empty()) settings.reject("study.models", "needs a model");
  settings.read("study.features", plan.costs, std::array<std::string_view, 2>{"raw", "costs"});
  if (settings.is_list("study.sizes")) {
    Strings sizes;
    settings.read("study.sizes", sizes);
    for (const std::string& size : sizes) {
      if (plan.sizes.emplace_back(std::clamp(parse_integer(size).value_or(0), 0L, 1L << 30)) < 10)
        settings.reject("study.sizes", "lists whole numbers from 10 up, not " + excerpt(size));
    }
  } else {
    settings.read("study.sizes", plan.size_count, {1, 1000});
  }
  settings.read("study.test", plan.test, {0.001, 1e9});
  settings.read("study.workloads", plan.workloads);
}

}  // namespace

StudyConfig read_study_config(const io::ConfigSources& sources) {
  io::Settings settings(sources);
  StudyConfig config{api::read_predictor_config(settings)};
  config.plan.seed = config.run.fit.seed;
  read_plan(settings, config.plan);
  settings.finish();
  config.run.resolved = settings.resolved();
  config.run.identity = settings.values();
  // Data is compared by content, and more models or sizes only add fits.
  for (const char* key : {"data.table", "data.layers", "study.models", "study.sizes"}) config.run.identity.erase(key);
  return config;
}

data::Dataset read_study_data(const api::RunConfig& config, const Runner& runner) {
  data::Dataset dataset{.space = space::make_space(config.space)};
  if (!config.features.empty()) fail("a study does not take data.features");
  if (!config.table.empty()) {
    data::Frame table = io::read_label_table(config.table, config.space, config.read, runner);
    dataset = data::parse_dataset(table, dataset.space, config.labels, runner);
    data::fill_unstated(dataset.subjects, data::usual_numbers(dataset.subjects, *dataset.space));
    data::check_conditions(table, dataset, runner);
  }
  if (config.layers.empty()) return dataset;

  data::Frame layers = io::read_sources(config.layers, config.read, runner).layers;
  data::separate_profile_conditions(layers);
  if (layers.empty())
    fail("{}: it has no layers; a table of architectures belongs in data.table", config.layers.front().string());
  dataset.measurements = data::parse_measurements(layers, data::Level::layer);
  dataset.name = layers.name();
  return dataset;
}

}  // namespace archcast::cli
