#include "search/trial.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.hpp"

namespace archcast::search {
namespace {

/// A label that is not known to depend on one of the two may depend on either.
std::vector<data::Per> dependencies_of(const data::LabelSpec& label) {
  return label.per == data::Per::none ? std::vector{data::Per::task, data::Per::hardware} : std::vector{label.per};
}

/// The tasks or the hardware on which the label was measured.
Strings names_with(const data::Dataset& dataset, std::size_t label, data::Per per) {
  std::set<std::string> names;
  for (std::size_t row = 0; row < dataset.subjects.size(); ++row) {
    if (!std::isnan(dataset.values[label][row])) names.insert(dataset.subjects[row].context.name(per));
  }
  return {names.begin(), names.end()};
}

/// Whether a label that a run learned in the context `own` holds in the `wanted` one too.
bool holds_in(const data::Context& wanted, const data::Context& own, const data::LabelSpec& label,
              const data::Dataset& run) {
  return std::ranges::all_of(dependencies_of(label), [&](data::Per per) {
    if (wanted.name(per).empty() || wanted.name(per) == own.name(per)) return true;
    // A run that learned latency for each hardware, and accuracy for none, says that accuracy holds on any.
    const bool is_for_other_labels =
        label.per == data::Per::none && std::ranges::count(run.labels, per, &data::LabelSpec::per) > 0;
    return is_for_other_labels && (label.name != data::failure_label || own.name(per).empty());
  });
}

}  // namespace

void Trial::add(const Reading& reading) {
  if (readings.empty() || reading.step > readings.back().step) return readings.push_back(reading);
  if (reading.step < readings.back().step) fail("the step goes back from {} to {}", readings.back().step, reading.step);
  for (const auto& [label, value] : reading.labels) readings.back().labels[label] = value;
}

std::map<std::size_t, Trial> trials_of_table(const data::Dataset& table, const std::vector<data::TrialState>& states,
                                             data::Context& context) {
  for (std::size_t label = 0; label < table.labels.size(); ++label) {
    for (const data::Per per : dependencies_of(table.labels[label])) {
      const Strings names = names_with(table, label, per);
      if (!context.name(per).empty() || names.empty()) continue;
      if (names.size() > 1)
        fail("{}: it has {} on {}; choose one with {}", table.name, table.labels[label].name, listing(names, "and"),
             option_name(data::noun_of(per)));
      (per == data::Per::task ? context.task : context.hardware) = names.front();
    }
  }

  std::map<std::size_t, Trial> trials;
  for (std::size_t row = 0; row < table.subjects.size(); ++row) {
    const data::Subject& subject = table.subjects[row];
    const auto agrees = [&](data::Per per) {
      const std::string& name = subject.context.name(per);
      return name.empty() || context.name(per).empty() || name == context.name(per);
    };
    Trial trial{subject.architecture, {}, states[row]};
    for (std::size_t label = 0; label < table.labels.size(); ++label) {
      if (!std::isnan(table.values[label][row]) && std::ranges::all_of(dependencies_of(table.labels[label]), agrees))
        trial.labels[table.labels[label].name] = table.values[label][row];
    }
    if (trial.labels.empty() && !(agrees(data::Per::task) && agrees(data::Per::hardware))) continue;
    if (trial.labels.empty() && trial.state == data::TrialState::complete) trial.state = data::TrialState::unfinished;
    trials[row] = std::move(trial);
  }
  return trials;
}

std::vector<Trial> trials_of_run(const data::Dataset& rows, const data::Context& context) {
  std::vector<Trial> trials;
  for (const data::Subject& subject : rows.subjects) trials.push_back({subject.architecture});
  for (std::size_t label = 0; label < rows.labels.size(); ++label) {
    const data::LabelSpec& about = rows.labels[label];
    if (context.name(about.per).empty() && names_with(rows, label, about.per).size() > 1) continue;
    for (std::size_t row = 0; row < trials.size(); ++row) {
      const double value = rows.values[label][row];
      if (std::isnan(value) || !holds_in(context, rows.subjects[row].context, about, rows)) continue;
      if (about.name != data::failure_label) {
        trials[row].labels[about.name] = value;
      } else if (value == 1) {
        trials[row].state = data::TrialState::failed;
      }
    }
  }
  std::erase_if(trials, [](const Trial& one) { return one.labels.empty() && one.state != data::TrialState::failed; });
  return trials;
}

}  // namespace archcast::search
