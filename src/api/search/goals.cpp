#include "api/search/goals.hpp"

#include <algorithm>

#include "api/config/config.hpp"
#include "api/run/reading.hpp"
#include "data/label_table.hpp"
#include "space/registry.hpp"

namespace archcast::api {
namespace {

/// Throws a UserError unless the run's `own` space is the `searched` one, which the message says comes from `source`. A
/// narrowed OFA space goes with runs of the whole one.
void check_run_suits(const Path& run, const space::Space& own, const space::Space& searched,
                     const std::string& source) {
  const bool can_be_narrowed = !own.shape().largest.empty();
  if (can_be_narrowed ? !own.spec().is_kind_of(searched.spec()) : own.spec() != searched.spec())
    fail("{}: its space is {}, and {} is {}{}", run.string(), own.spec().name, source,
         own.spec().name == searched.spec().name ? "another " : "", searched.spec().name);
}

}  // namespace

search::Aim AimArguments::resolve(const std::vector<model::Predictor>& predictors,
                                  std::vector<data::LabelSpec> declared) const {
  if (objectives.empty()) fail("give {} or {}, with a label", option_name("maximize"), option_name("minimize"));
  std::vector<search::Objective> all = objectives;
  if (!pareto.empty()) {
    const std::string key = data::column_key(pareto);
    for (const model::Predictor& predictor : predictors)
      std::ranges::copy(predictor.labels, std::back_inserter(declared));
    declared.push_back(data::default_label(key));
    const auto label =
        std::ranges::find_if(declared, [&](const data::LabelSpec& one) { return one.name == key && one.direction; });
    if (label == declared.end())
      fail("{} {}: nothing says whether more or less of it is better; name it with {} or {} instead",
           option_name("pareto"), pareto, option_name("minimize"), option_name("maximize"));
    all.push_back({pareto, label->direction.value()});
  }
  return {.objectives = std::move(all),
          .bounds = bounds,
          .explore = explore,
          .context = context.resolve(),
          .numbers = {{space::resolution_variable, resolutions}},
          .seed = seed};
}

std::optional<double> parse_bound(std::string_view text) {
  if (text.ends_with('B')) text.remove_suffix(1);  // As in 20MB.
  const auto power =
      text.empty() ? std::string_view::npos : std::string_view("kMG").find(text.back() == 'K' ? 'k' : text.back());
  if (power == std::string_view::npos) return parse_number(text);
  const auto value = parse_number(text.substr(0, text.size() - 1));
  return value ? std::optional(*value * std::pow(1000, power + 1)) : std::nullopt;
}

std::vector<model::Predictor> predictors_of(const Runs& runs, const std::string& space, const Runner& runner) {
  std::vector<model::Predictor> predictors;
  for (const Run* run : runs) {
    if (run->predictor.score_model &&
        std::ranges::any_of(predictors, [](const model::Predictor& earlier) { return earlier.score_model != nullptr; }))
      runner.warn("{}: its score model replaces that of an earlier run", run->name.string());
    predictors.push_back(run->predictor);
    check_run_suits(run->name, *run->predictor.space, *predictors.front().space,
                    "that of " + runs.front()->name.string());
  }

  if (predictors.empty() && space.empty()) fail("name a run to start from, or give {}", option_name("space"));
  if (space.empty()) return predictors;
  const space::SpacePtr named = space::make_space(parse_space(space));
  if (predictors.empty()) return {model::Predictor::for_space(named)};

  check_run_suits(runs.front()->name, *predictors.front().space, *named, option_name("space"));
  predictors.front().space = named;
  return predictors;
}

ListedRows::ListedRows(const io::Input& file, const Json& identity, const std::vector<model::Predictor>& predictors,
                       const Runner& runner, const io::ModelInputs& inputs) {
  if (file.empty()) return;
  const model::Predictor& first = predictors.front();
  const io::ReadOptions options{.inputs = inputs, .needs_labels = false};
  table = read_for_run({file}, identity, first, options, runner).labels;
  if (table.empty()) fail("{}: it lists no architectures", file.name());
  std::vector<data::Subject> subjects = data::parse_subjects(table, *first.space, runner);
  for (const model::Predictor& predictor : predictors) complete_subjects(predictor, table, subjects);
  for (data::Subject& subject : subjects) architectures.push_back(std::move(subject.architecture));
}

std::string describe_aim(const space::Space& space, const search::Aim& aim, const Strings& limits) {
  Strings goals;
  for (const auto& [label, direction] : aim.objectives)
    goals.push_back((direction == data::Direction::maximize ? "highest " : "lowest ") +
                    search::quantity_key(space, label));
  return fmt::format("The {}{}{}", goals.size() > 1 ? "front of the " : "", listing(goals, "and the"),
                     limits.empty() ? "" : " with " + listing(limits, "and"));
}

}  // namespace archcast::api
