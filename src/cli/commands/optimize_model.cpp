#include "cli/commands/optimize_model.hpp"

#include <algorithm>

#include "cli/commands/adapt.hpp"
#include "cli/commands/train.hpp"
#include "io/csv.hpp"

namespace archcast::cli {
namespace {

/// As a config has it.
Json space_setting(const space::SpaceSpec& spec) {
  if (spec.positions > 0) return {{"positions", spec.positions}, {"choices", spec.choices}};
  if (spec.settings.is_null()) return spec.name;
  Json setting{{"kind", spec.name}};
  setting.update(spec.settings);
  return setting;
}

Json config_for(const search::Optimizer& optimizer, const Path& table, std::uint64_t seed) {
  Json labels = Json::object();
  for (std::size_t at = 0; at < optimizer.quantities().size(); ++at) {
    const data::LabelSpec& label = optimizer.quantities()[at].label();
    const bool higher = at == 0 ? optimizer.goals().front().maximise : label.better == data::Direction::maximize;
    if (optimizer.quantities()[at].is_measured()) labels[label.name] = {{"better", higher ? "higher" : "lower"}};
  }
  // A trial says itself whether it has failed, so even a very poor result is a real one.
  return {{"space", space_setting(optimizer.space().spec())},
          {"seed", seed},
          {"data", {{"table", std::filesystem::absolute(table).string()}, {"labels", labels}, {"keep_failed", true}}},
          {"split", {{"by", "row"}, {"test", 0}}},
          {"model", {{"network", "if_needed"}}}};
}

/// Copies all but the files that make the folder an optimisation's.
void take_over(const api::RunFolder& folder, const Path& run) {
  for (const auto& entry : std::filesystem::recursive_directory_iterator(run)) {
    const Path name = entry.path().lexically_relative(run);
    if (entry.is_regular_file() && name != "run.json" && name != "report.html")
      write_file(folder.path() / name, read_file(entry.path()));
  }
}

}  // namespace

bool save_model_of_trials(const api::RunFolder& folder, const api::TrialLog& log,
                          const std::vector<search::Trial>& earlier, const search::Optimizer& optimizer,
                          const std::vector<model::Predictor>& predictors, const OptimizeArguments& options) {
  const Path table = earlier.empty() ? log.file() : folder.path() / "all-trials.csv";
  if (!earlier.empty()) io::write_csv(table, log.table(earlier));
  // Adapting adds a named task or hardware. Trials that have no such name get a model of their own.
  const auto source = std::ranges::find_if(predictors, [&](const model::Predictor& predictor) {
    return predictor.features.structure->known().empty() &&
           std::ranges::all_of(optimizer.quantities(), [&](const search::SurrogateModel& quantity) {
             const data::LabelSpec* label = predictor.find_label(quantity.label().name);
             return !quantity.is_measured() || (label != nullptr && !log.context().name(label->per).empty());
           });
  });

  // Their warnings would be about a model that the user has not asked about yet. Its verdicts are stored with it.
  const Runner quiet{.device = options.runner.device, .threads = options.runner.threads};
  const TemporaryFolder scratch;
  const Path run = scratch.path() / "run";
  try {
    if (source != predictors.end() && !options.runs.empty()) {
      adapt_run({{.table = table, .update = true, .runner = quiet, .seed = options.aim.seed},
                 options.runs[source - predictors.begin()],
                 run});
    } else {
      write_file(scratch.path() / "config.yaml", dump(config_for(optimizer, table, options.aim.seed)));
      train({.config = scratch.path() / "config.yaml", .out = run, .runner = quiet});
    }
  } catch (const UserError& error) {
    options.runner.warn("the trials are saved, but no model could be fitted to them: {}", error.what());
    return false;
  }
  take_over(folder, run);
  return true;
}

}  // namespace archcast::cli
