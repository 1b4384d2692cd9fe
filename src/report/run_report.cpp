#include "report/run_report.hpp"

#include <fmt/format.h>

#include <cmath>
#include <ranges>

namespace archcast::report {
namespace {

constexpr std::array main_metrics{eval::Metric::spearman, eval::Metric::kendall, eval::Metric::pearson,
                                  eval::Metric::rmse,     eval::Metric::mape,    eval::Metric::coverage};
constexpr std::size_t most_groups_shown = 24;

std::string title_of(eval::Metric metric) {
  return std::string(eval::metric_names[static_cast<std::size_t>(metric)].title);
}

bool can_state(const eval::Comparison& comparison, eval::Metric metric) {
  return metric != eval::Metric::coverage || comparison.rows >= eval::fewest_rows_for_coverage;
}

std::string figure_of(const eval::Comparison& comparison, eval::Metric metric) {
  return can_state(comparison, metric) ? figure(comparison.model.of(metric)) : "too few rows";
}

std::string range_of(const eval::Comparison& comparison, eval::Metric metric) {
  if (!can_state(comparison, metric) || !comparison.range || std::isnan(comparison.range->low.of(metric))) return "–";
  return fmt::format("{} to {}", figure(comparison.range->low.of(metric)), figure(comparison.range->high.of(metric)));
}

/// A row for each metric, and a column for the model and each baseline.
Grid metric_grid(const eval::Comparison& comparison, bool full) {
  Grid grid{{"metric", "archcast"}};
  if (comparison.range) grid[0].emplace_back("95% interval");
  for (const auto& baseline : comparison.baselines) grid[0].push_back(baseline.first + " baseline");
  for (std::size_t index = 0; index < eval::metric_names.size(); ++index) {
    const auto metric = static_cast<eval::Metric>(index);
    if (!full && std::ranges::count(main_metrics, metric) == 0) continue;
    Strings& row = grid.emplace_back(Strings{title_of(metric), figure_of(comparison, metric)});
    if (comparison.range) row.push_back(range_of(comparison, metric));
    for (const auto& baseline : comparison.baselines) row.push_back(figure(baseline.second.of(metric)));
  }
  return grid;
}

/// A row for each task or hardware, with the baselines' error last.
Grid group_grid(const eval::Evaluation& evaluation) {
  const eval::Metric error = evaluation.rows.logarithmic ? eval::Metric::mape : eval::Metric::rmse;
  Grid grid{{evaluation.rows.context, "rows"}};
  for (const eval::Metric metric : {eval::Metric::spearman, eval::Metric::kendall, eval::Metric::coverage, error})
    grid[0].push_back(title_of(metric));
  grid[0].emplace_back("95% interval");
  for (const auto& baseline : evaluation.overall.baselines) grid[0].push_back(baseline.first + ' ' + title_of(error));
  for (const auto& [name, group] : evaluation.groups) {
    Strings& row = grid.emplace_back(Strings{name, std::to_string(group.rows)});
    for (const eval::Metric metric : {eval::Metric::spearman, eval::Metric::kendall, eval::Metric::coverage, error})
      row.push_back(figure_of(group, metric));
    row.push_back(range_of(group, error));
    for (const auto& baseline : group.baselines) row.push_back(figure(baseline.second.of(error)));
  }
  return grid;
}

std::string overall_caption(const eval::Evaluation& evaluation) {
  std::string caption =
      name_of_rows(evaluation.rows.label, evaluation.rows.kind) + ", " + count_of(evaluation.overall.rows, "row");
  if (evaluation.groups.size() == 1) caption += " of " + evaluation.groups.begin()->first;
  if (evaluation.within)
    caption += fmt::format(" pooled over {} values of {}", evaluation.groups.size(), evaluation.rows.context);
  if (evaluation.overall.outside > 0) caption += fmt::format(", {} outside what was seen", evaluation.overall.outside);
  return caption;
}

std::string groups_caption(const eval::Evaluation& evaluation) {
  return name_of_rows(evaluation.rows.label, evaluation.rows.kind) + ", for each " + evaluation.rows.context;
}

std::string within_caption(const eval::Evaluation& evaluation) {
  const auto ranked = std::ranges::count_if(
      evaluation.groups, [](const auto& group) { return !std::isnan(group.second.model.of(eval::Metric::spearman)); });
  return fmt::format("{}, mean within each {} ({} of {} have the three rows that a correlation needs)",
                     name_of_rows(evaluation.rows.label, evaluation.rows.kind), evaluation.rows.context, ranked,
                     evaluation.groups.size());
}

Chart scatter(const eval::Evaluation& evaluation) {
  const eval::HeldOut& rows = evaluation.rows;
  std::map<std::string, Series> by_group;
  for (std::size_t row = 0; row < rows.model.size(); ++row) {
    const std::string name = evaluation.groups.size() > 10 ? "" : rows.groups[row];
    Series& series = by_group.try_emplace(name, Series{name}).first->second;
    series.x.push_back(rows.model.measured[row]);
    series.y.push_back(rows.model.predicted[row]);
  }
  Chart chart{"Predicted against measured",
              "measured " + name_of_rows(rows.label, rows.kind),
              "predicted " + rows.label,
              rows.logarithmic,
              rows.logarithmic,
              true};
  for (auto& entry : by_group) chart.series.push_back(std::move(entry.second));
  return chart;
}

}  // namespace

std::string summarise(const std::vector<eval::Evaluation>& evaluations, bool full) {
  std::string text;
  for (const eval::Evaluation& evaluation : evaluations) {
    const bool listed = evaluation.groups.size() <= most_groups_shown;
    if (evaluation.within && (full || !listed))
      text += fmt::format("{}\n{}\n", within_caption(evaluation), render_text(metric_grid(*evaluation.within, full)));
    if (evaluation.within && listed)
      text += fmt::format("{}\n{}\n", groups_caption(evaluation), render_text(group_grid(evaluation)));
    text += fmt::format("{}\n{}\n", overall_caption(evaluation), render_text(metric_grid(evaluation.overall, full)));
  }
  return text;
}

std::string render_html(const RunReport& report) {
  Page page(report.title);
  for (const std::string& warning : report.warnings) page.warning(warning);
  for (const auto& [title, findings] : report.assessments) {
    page.heading(title);
    page.findings(findings);
  }

  page.heading("The data");
  for (const std::string& fact : report.facts) page.paragraph(fact);
  if (!report.evaluations.empty()) page.heading(report.judged + ": predicted against measured");
  for (const eval::Evaluation& evaluation : report.evaluations) page.chart(scatter(evaluation));
  if (!report.curves.empty()) page.heading("Training");
  for (const Chart& curve : report.curves) page.chart(curve);

  if (!report.evaluations.empty() || !report.config.empty()) page.heading("All figures and settings");
  for (const eval::Evaluation& evaluation : report.evaluations) {
    if (evaluation.within) {
      page.table(metric_grid(*evaluation.within, true), within_caption(evaluation));
      page.table(group_grid(evaluation), groups_caption(evaluation));
    }
    page.table(metric_grid(evaluation.overall, true), overall_caption(evaluation));
  }
  if (!report.config.empty()) page.code("Config", report.config);
  return page.html();
}

}  // namespace archcast::report
