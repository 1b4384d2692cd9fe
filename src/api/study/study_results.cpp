#include "api/study/study_results.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "api/search/goals.hpp"
#include "api/study/trial_columns.hpp"

namespace archcast::api {
namespace {

void add_point(report::Series& series, double x, double y) {
  series.x.push_back(x);
  series.y.push_back(y);
}

/// The number of each architecture's first trial that has labels.
std::map<space::Architecture, int> first_trials(const TrialLog& log) {
  std::map<space::Architecture, int> first;
  for (const auto& [number, logged] : log.trials()) {
    if (!logged.trial.labels.empty()) first.try_emplace(logged.trial.architecture, number);
  }
  return first;
}

}  // namespace

StudyResults::StudyResults(search::Optimizer& optimizer, const TrialLog& log, const search::Aim& aim, std::size_t count)
    : optimizer_(optimizer),
      log_(log),
      aim_(aim),
      all_(optimizer.summaries()),
      winners_(optimizer.best(optimizer.goals().size() > 1 ? all_.size() : count)),
      first_trial_(first_trials(log)) {}

void add_trial_columns(data::Frame& table, const TrialLog& log, const std::vector<search::TrialSummary>& winners) {
  const std::map<space::Architecture, int> first = first_trials(log);
  Cells numbers;
  Cells steps;
  for (const search::TrialSummary& winner : winners) {
    const auto found = first.find(winner.architecture);
    const int step = found == first.end() ? 0 : log.trials().at(found->second).best_step;
    numbers.push_back(found == first.end() ? Value() : Value(found->second));
    steps.push_back(step > 0 ? Value(step) : Value());
  }
  for (const auto& [header, cells] : {std::pair(number_column, numbers), std::pair(best_step_column, steps)}) {
    if (!table.find(header) && !std::ranges::all_of(cells, &Value::blank)) table.set_column(header, cells);
  }
}

report::Grid StudyResults::grid(std::size_t count, bool wide) const {
  const space::Space& space = optimizer_.space();
  const bool spells = wide || space.variables() <= 10;
  report::Grid grid{{"trial"}};
  for (const search::SurrogateModel& quantity : optimizer_.quantities())
    grid.front().push_back(quantity.label().name + (quantity.is_predicted() ? " (predicted)" : ""));
  if (space.has_resolution()) grid.front().emplace_back(space::resolution_variable);
  if (spells) grid.front().emplace_back("arch");
  for (const search::TrialSummary& winner : std::span(winners_).first(std::min(count, winners_.size()))) {
    Strings& row = grid.emplace_back(Strings{trial_of(winner).empty() ? "earlier" : trial_of(winner)});
    for (const data::Estimate& value : winner.values)
      row.push_back(report::figure(value.value) + (value.outside ? ", outside" : ""));
    if (space.has_resolution()) row.push_back(std::to_string(space.resolution(winner.architecture.numbers)));
    if (spells) row.push_back(space.spell(winner.architecture));
  }
  return grid;
}

std::string StudyResults::title() const {
  Strings limits;
  for (const search::Limit& limit : optimizer_.limits())
    limits.push_back(limit.describe(optimizer_.quantities()[limit.quantity].label().name));
  return describe_aim(optimizer_.space(), aim_, limits);
}

std::size_t StudyResults::count(data::TrialState state) const {
  return std::ranges::count_if(log_.trials(), [&](const auto& entry) { return entry.second.trial.state == state; });
}

std::string StudyResults::effort() const {
  using enum data::TrialState;
  Strings parts;
  for (const auto& [state, words] :
       {std::pair(stopped, "stopped early"), {failed, "failed"}, {unfinished, "still running"}}) {
    if (count(state) > 0) parts.push_back(fmt::format("{} {}", count(state), words));
  }
  return count_of(log_.trials().size(), "trial") + (parts.empty() ? "" : ", of which " + listing(parts, "and"));
}

Strings StudyResults::cautions() const {
  Strings lines = optimizer_.cautions();
  if (winners_.empty())
    lines.emplace_back(
        "no trial is within the limits; go on with --resume and a larger --budget, or with looser limits");
  for (std::size_t at = 0; at < optimizer_.quantities().size(); ++at) {
    const search::SurrogateModel& quantity = optimizer_.quantities()[at];
    if (!quantity.is_predicted()) continue;
    const model::Output& output = quantity.priors().prediction.value().output;

    if (std::ranges::any_of(winners_, [&](const search::TrialSummary& one) { return one.values[at].outside; }))
      lines.push_back(fmt::format("some winners lie outside what the model of {} has seen", output.title()));
  }
  return lines;
}

std::string StudyResults::page() const {
  report::Page page(title());
  page.paragraph(effort() + '.');
  for (const std::string& caution : cautions()) page.warning(caution);
  std::vector<report::Chart> charts{plot_progress()};
  if (optimizer_.quantities().size() > 1) charts.push_back(plot_front());
  for (const search::Goal& goal : optimizer_.goals()) {
    if (report::Chart curves = plot_curves(goal); !curves.series.empty()) charts.push_back(std::move(curves));
  }
  std::vector<report::CaptionedSketch> drawings;
  for (const search::TrialSummary& winner : winners_)
    drawings.push_back({trial_of(winner).empty() ? "An earlier trial" : "Trial " + trial_of(winner),
                        optimizer_.space().sketch(winner.architecture)});
  page.explorer(charts, drawings, grid(winners_.size(), true));
  return page.html();
}

report::Chart StudyResults::plot_progress() const {
  const search::Goal& goal = optimizer_.goals().front();
  std::map<space::Architecture, const search::TrialSummary*> summary_of;
  for (const search::TrialSummary& summary : all_) summary_of[summary.architecture] = &summary;
  report::Series within{.name = "trials"};
  report::Series beyond{.name = "beyond the limits"};
  report::Series best{.name = "best so far", .line = true};
  for (const auto& [number, logged] : log_.trials()) {
    if (!logged.trial.labels.empty() && summary_of.contains(logged.trial.architecture)) {
      const search::TrialSummary& summary = *summary_of.at(logged.trial.architecture);
      const double value = summary.values[goal.quantity].value;
      add_point(summary.within_limits ? within : beyond, number, value);
      if (summary.within_limits && (best.y.empty() || goal.sign() * value > goal.sign() * best.y.back())) {
        if (!best.y.empty()) add_point(best, number, best.y.back());
        add_point(best, number, value);
      }
    }
    if (!best.y.empty()) add_point(best, number, best.y.back());
  }
  return chart("The best against the trials", "trial", {within, best, beyond});
}

/// The goal against the second quantity, which is the second goal or the first that is limited.
report::Chart StudyResults::plot_front() const {
  const search::Goal& goal = optimizer_.goals().front();
  const auto limit = std::ranges::find(optimizer_.limits(), 1, &search::Limit::quantity);
  const search::Goal other = optimizer_.goals().size() > 1 ? optimizer_.goals()[1] : limit->as_goal();
  report::Series within{.name = "trials"};
  report::Series beyond{.name = "beyond the limits"};
  report::Series front{.name = "front", .line = true};
  std::vector<Gains> gains;
  for (const search::TrialSummary& one : all_) {
    if (std::isnan(one.values[0].value + one.values[1].value)) continue;
    add_point(one.within_limits ? within : beyond, one.values[1].value, one.values[0].value);
    if (one.within_limits) gains.push_back(search::gains_of({other, goal}, one.values));
  }
  for (const std::size_t at : pareto_front(gains)) add_point(front, within.x[at], within.y[at]);
  report::Chart plot = chart("The front", optimizer_.quantities()[1].label().name, {within, front, beyond});
  for (const search::Limit& one : optimizer_.limits()) {
    if (one.quantity <= 1)
      plot.limits.push_back(
          {one.describe(optimizer_.quantities()[one.quantity].label().name), one.bound, one.quantity == 1});
  }
  return plot;
}

report::Chart StudyResults::plot_curves(const search::Goal& goal) const {
  const std::string& label = optimizer_.quantities()[goal.quantity].label().name;
  std::vector<double> gains;
  for (const LoggedTrial& logged : log_.trials() | std::views::values) {
    const auto& readings = logged.trial.readings;
    if (!readings.empty() && readings.front().labels.contains(label))
      gains.push_back(goal.sign() * readings.front().labels.at(label));
  }
  // A diverging loss would flatten all other curves, so they are cut off a little below where most of them begin.
  const double floor = quantile(gains, 0.1);

  using enum data::TrialState;
  std::map<data::TrialState, report::Series> lines;
  report::Series stops{.name = "where it was stopped"};
  for (const LoggedTrial& logged : log_.trials() | std::views::values) {
    report::Series& series = lines[logged.trial.state];
    series.name = data::name_of(logged.trial.state);
    series.line = true;
    const std::size_t before = series.x.size();
    for (const search::Reading& reading : logged.trial.readings) {
      if (reading.labels.contains(label))
        add_point(series, reading.step, goal.sign() * std::fmax(floor, goal.sign() * reading.labels.at(label)));
    }
    if (series.x.size() == before) continue;
    if (logged.trial.state == stopped) add_point(stops, series.x.back(), series.y.back());
    add_point(series, unmeasured, unmeasured);
  }
  report::Chart plot = chart("The learning curves", step_column,
                             {lines[stopped], stops, lines[complete], lines[failed], lines[unfinished]});
  plot.y_label = label;
  return plot;
}

report::Chart StudyResults::chart(std::string title, std::string x_label, std::vector<report::Series> series) const {
  std::erase_if(series, [](const report::Series& one) { return one.x.empty(); });
  return {.title = std::move(title),
          .x_label = std::move(x_label),
          .y_label = optimizer_.quantities().front().label().name,
          .series = std::move(series)};
}

std::string StudyResults::trial_of(const search::TrialSummary& summary) const {
  const auto found = first_trial_.find(summary.architecture);
  return found == first_trial_.end() ? "" : std::to_string(found->second);
}

}  // namespace archcast::api
