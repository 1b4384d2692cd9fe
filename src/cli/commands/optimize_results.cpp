#include "cli/commands/optimize_results.hpp"

#include <algorithm>
#include <cmath>

#include "api/search/goals.hpp"
#include "cli/console.hpp"
#include "cli/output.hpp"
#include "report/page.hpp"

namespace archcast::cli {
namespace {

using TrialSummaries = std::vector<search::TrialSummary>;

/// What an optimisation has found, in its several forms.
class TrialResults {
 public:
  TrialResults(search::Optimizer& optimizer, const api::TrialLog& log, std::size_t count)
      : all(optimizer.summaries()),
        winners(optimizer.best(optimizer.goals().size() > 1 ? all.size() : count)),
        optimizer_(optimizer),
        log_(log) {
    for (const auto& [number, logged] : log.trials()) {
      if (logged.trial.state == data::TrialState::complete) first_trial_.try_emplace(logged.trial.architecture, number);
    }
  }

  data::Frame table(const api::Study& study, const Path& out) const {
    data::Frame table = study.table_of(winners, out);
    Cells trials;
    for (const search::TrialSummary& winner : winners) trials.push_back(Value::read(trial_of(winner)));
    if (!table.find("trial") && !std::ranges::all_of(trials, &Value::blank)) table.set_column("trial", trials);
    return table;
  }

  /// For people. Architectures that would not fit a terminal are only spelled out if it is `wide`.
  report::Grid grid(std::size_t count, bool wide) const {
    const space::Space& space = optimizer_.space();
    const bool spells = wide || space.variables() <= 10;
    report::Grid grid{{"trial"}};
    for (const search::SurrogateModel& quantity : optimizer_.quantities())
      grid.front().push_back(quantity.label().name + (quantity.is_predicted() ? " (predicted)" : ""));
    if (space.has_resolution()) grid.front().emplace_back(space::resolution_variable);
    if (spells) grid.front().emplace_back("arch");
    for (const search::TrialSummary& winner : std::span(winners).first(std::min(count, winners.size()))) {
      Strings& row = grid.emplace_back(Strings{trial_of(winner).empty() ? "earlier" : trial_of(winner)});
      for (const data::Estimate& value : winner.values)
        row.push_back(report::figure(value.value) + (value.outside ? ", outside" : ""));
      if (space.has_resolution()) row.push_back(std::to_string(space.resolution(winner.architecture.numbers)));
      if (spells) row.push_back(space.spell(winner.architecture));
    }
    return grid;
  }

  /// One for each winner.
  std::vector<report::CaptionedSketch> drawings() const {
    std::vector<report::CaptionedSketch> all_drawings;
    all_drawings.reserve(winners.size());
    for (const search::TrialSummary& winner : winners)
      all_drawings.push_back({trial_of(winner).empty() ? "An earlier trial" : "Trial " + trial_of(winner),
                              optimizer_.space().sketch(winner.architecture)});
    return all_drawings;
  }

  report::Chart plot_progress() const {
    const search::Goal& goal = optimizer_.goals().front();
    std::map<space::Architecture, const search::TrialSummary*> summary_of;
    for (const search::TrialSummary& summary : all) summary_of[summary.architecture] = &summary;
    report::Series within{.name = "trials"};
    report::Series beyond{.name = "beyond the limits"};
    report::Series best{.name = "best so far", .line = true};
    for (const auto& [number, logged] : log_.trials()) {
      if (logged.trial.state == data::TrialState::complete) {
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
  report::Chart plot_front() const {
    const search::Goal& goal = optimizer_.goals().front();
    const auto limit = std::ranges::find(optimizer_.limits(), 1, &search::Limit::quantity);
    const search::Goal other = optimizer_.goals().size() > 1 ? optimizer_.goals()[1] : limit->as_goal();
    report::Series within{.name = "trials"};
    report::Series beyond{.name = "beyond the limits"};
    report::Series front{.name = "front", .line = true};
    std::vector<Gains> gains;
    for (const search::TrialSummary& one : all) {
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

  TrialSummaries all;
  TrialSummaries winners;

 private:
  static void add_point(report::Series& series, double x, double y) {
    series.x.push_back(x);
    series.y.push_back(y);
  }

  report::Chart chart(std::string title, std::string x_label, std::vector<report::Series> series) const {
    std::erase_if(series, [](const report::Series& one) { return one.x.empty(); });
    return {.title = std::move(title),
            .x_label = std::move(x_label),
            .y_label = optimizer_.quantities().front().label().name,
            .series = std::move(series)};
  }

  /// Blank for a row of the earlier table.
  std::string trial_of(const search::TrialSummary& summary) const {
    const auto found = first_trial_.find(summary.architecture);
    return found == first_trial_.end() ? "" : std::to_string(found->second);
  }

  const search::Optimizer& optimizer_;
  const api::TrialLog& log_;
  std::map<space::Architecture, int> first_trial_;
};

/// What a reader must know before relying on the winners.
Strings cautions(const search::Optimizer& optimizer, const TrialSummaries& winners) {
  Strings lines = optimizer.cautions();
  if (winners.empty())
    lines.emplace_back(
        "no trial is within the limits; go on with --resume and a larger --budget, or with looser limits");
  for (std::size_t at = 0; at < optimizer.quantities().size(); ++at) {
    const search::SurrogateModel& quantity = optimizer.quantities()[at];
    if (!quantity.is_predicted()) continue;
    const model::Output& output = quantity.priors().prediction.value().output;

    if (std::ranges::any_of(winners, [&](const search::TrialSummary& one) { return one.values[at].outside; }))
      lines.push_back(fmt::format("some winners lie outside what the model of {} has seen", output.title()));
  }
  return lines;
}

}  // namespace

Outcome conclude_trials(api::Optimization& optimization, std::size_t count, const Runner& runner) {
  const api::RunFolder& folder = optimization.folder();
  const api::TrialLog& log = optimization.log();
  search::Optimizer& optimizer = optimization.study().optimizer();
  const TrialResults results(optimizer, log, count);
  Strings limits;
  for (const search::Limit& limit : optimizer.limits())
    limits.push_back(limit.describe(optimizer.quantities()[limit.quantity].label().name));
  const std::string title = api::describe_aim(optimizer.space(), optimization.study().aim(), limits);
  const auto failed = std::ranges::count_if(
      log.trials(), [](const auto& entry) { return entry.second.trial.state == data::TrialState::failed; });
  const std::string effort =
      count_of(log.trials().size(), "trial") + (failed > 0 ? fmt::format(", of which {} failed", failed) : "");

  report::Page page(title);
  page.paragraph(effort + '.');
  for (const std::string& caution : cautions(optimizer, results.winners)) {
    runner.warn("{}", caution);
    page.warning(caution);
  }
  std::vector<report::Chart> charts{results.plot_progress()};
  if (optimizer.quantities().size() > 1) charts.push_back(results.plot_front());
  page.explorer(charts, results.drawings(), results.grid(results.winners.size(), true));
  write_file(folder.report(), page.html());

  const std::size_t shown = std::max<std::size_t>(count, 10);
  const std::string more =
      results.winners.size() > shown ? fmt::format("and {} more\n", results.winners.size() - shown) : "";
  const Path best = folder.path() / "best.csv";
  const data::Frame table = results.table(optimization.study(), best);
  write_table(best, table);
  Outcome outcome{fmt::format("{}: {}\n{}Winners: {}\nTrials: {}\nReport: {}\n", title, effort,
                              results.winners.empty() ? "" : report::render_text(results.grid(shown, false)) + more,
                              best.string(), log.file().string(), folder.report().string()),
                  {{"run", folder.path().string()},
                   {"trials", log.trials().size()},
                   {"failed", failed},
                   {"best", table.records()}}};
  return outcome;
}

}  // namespace archcast::cli
