#include "api/search/goals.hpp"

#include <algorithm>

#include "api/config/config.hpp"
#include "api/run/reading.hpp"
#include "data/label_table.hpp"
#include "space/registry.hpp"

namespace archcast::api {

search::Aim AimArguments::resolve(const std::vector<model::Predictor>& predictors, const Runner& runner,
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
  std::map<std::string, std::vector<double>> numbers{{space::resolution_variable, resolutions}};
  for (const auto& [name, size] : graph::parse_input_shapes(input_shape)) numbers[name] = {size.begin(), size.end()};
  return {.objectives = std::move(all),
          .bounds = bounds,
          .explore = explore,
          .context = context.resolve(predictors, runner),
          .numbers = std::move(numbers),
          .seed = seed};
}

std::optional<double> parse_bound(std::string_view text) {
  if (text.ends_with('B')) text.remove_suffix(1);         // As in 20MB.
  const double step = text.ends_with('i') ? 1024 : 1000;  // As in 20MiB.
  if (text.size() > 1 && text.ends_with('i') && std::isalpha(static_cast<unsigned char>(text[text.size() - 2])) != 0)
    text.remove_suffix(1);
  const auto power =
      text.empty() ? std::string_view::npos : std::string_view("kMG").find(text.back() == 'K' ? 'k' : text.back());
  if (power == std::string_view::npos) return parse_number(text);
  const auto value = parse_number(text.substr(0, text.size() - 1));
  return value ? std::optional(*value * std::pow(step, power + 1)) : std::nullopt;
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
  Indices allowed;
  for (std::size_t row = 0; row < subjects.size(); ++row) {
    if (!first.space->meets_constraints(subjects[row].architecture)) continue;
    allowed.push_back(row);
    architectures.push_back(std::move(subjects[row].architecture));
  }
  if (allowed.empty()) fail("{}: none of its rows meets the space's `require`", file.name());
  if (allowed.size() == table.rows()) return;
  runner.note("{}: left out {} that break the space's `require`", file.name(),
              count_of(table.rows() - allowed.size(), "row"));
  table = table.select(allowed);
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
