#include "cli/commands/study_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/csv.hpp"
#include "report/documents.hpp"
#include "search/search.hpp"

namespace archcast::cli {
namespace {

constexpr std::array reported{eval::Metric::r2,           eval::Metric::mae,       eval::Metric::mape,
                              eval::Metric::median_error, eval::Metric::max_error, eval::Metric::rmse,
                              eval::Metric::spearman};

double number(const Json& result, std::string_view key) {
  return result.at(key).is_number() ? result.at(key).get<double>() : std::nan("");
}

/// Times and sizes span many orders, so they are judged by relative error, unless some are zero.
eval::MetricName deciding_metric(const analysis::StudyGroup& group) {
  const bool relative = group.label.transform == data::Transform::log && std::ranges::min(group.values) > 0;
  return eval::metric_names[static_cast<int>(relative ? eval::Metric::mape : eval::Metric::mae)];
}

Strings names_of(const analysis::StudyGroup& group) { return {group.context, group.workload, group.label.name}; }

report::Grid tabulate_fits(const analysis::StudyData& data, const std::vector<StudyFit>& fits, const Json& results) {
  report::Grid grid{{"hardware", "workload", "label", "model", "samples", "held_out"}};
  for (const eval::Metric metric : reported)
    grid.front().emplace_back(eval::metric_names[static_cast<int>(metric)].key);
  grid.front().insert(grid.front().end(), {"train_min", "train_max", "train_mean", "train_median", "seconds"});
  for (const StudyFit& fit : fits) {
    const analysis::StudyGroup& group = data.groups[fit.group];
    const Json& result = results.at(fit.key());
    Strings& row = grid.emplace_back(names_of(group));
    row.insert(row.end(),
               {std::string(fit.model_name()), std::to_string(fit.size), std::to_string(group.held_out().size())});
    for (const eval::Metric metric : reported)
      row.push_back(format_number(number(result, eval::metric_names[static_cast<int>(metric)].key), 6));
    const std::vector labels(group.values.begin(), group.values.begin() + fit.size);
    for (const double value : {std::ranges::min(labels), std::ranges::max(labels), mean(labels), quantile(labels, 0.5)})
      row.push_back(format_number(value, 6));
    row.push_back(format_number(number(result, "seconds"), 3));
  }
  return grid;
}

report::Chart plot_curves(const analysis::StudyGroup& group, std::span<const StudyFit> fits, const Json& results,
                          eval::MetricName metric) {
  const bool r2 = metric.key == "r2";
  report::Chart chart{.title = group.title(),
                      .x_label = "training samples",
                      .y_label = r2 ? "R² (0 if below)" : std::string(metric.title),
                      .log_x = true,
                      .log_y = !r2};
  for (const StudyFit& fit : fits) {
    if (chart.series.empty() || chart.series.back().name != fit.model_name())
      chart.series.push_back({.name = std::string(fit.model_name()), .line = group.sizes.size() > 1});
    chart.series.back().x.push_back(fit.size);
    chart.series.back().y.push_back(std::max(number(results.at(fit.key()), metric.key), 0.0));
  }
  return chart;
}

/// The model with the least final error, and the size from which its error stays within a tenth of that.
Json mark_best(const analysis::StudyGroup& group, const report::Chart& curves) {
  const report::Series& best = *std::ranges::min_element(curves.series, {}, [](const report::Series& curve) {
    return std::isnan(curve.y.back()) ? INFINITY : curve.y.back();
  });
  std::size_t enough = best.y.size() - 1;
  while (enough > 0 && best.y[enough - 1] <= 1.1 * best.y.back()) --enough;
  return {{"hardware", group.context},
          {"workload", group.workload},
          {"label", group.label.name},
          {"best", best.name},
          {"metric", deciding_metric(group).key},
          {"error", best.y.back()},
          {"samples", group.sizes.back()},
          {"enough", group.sizes[enough]}};
}

data::Frame table_of(const report::Grid& grid) {
  data::Frame table(grid.front());
  for (const Strings& row : std::span(grid).subspan(1)) table.add_row(row);
  return table;
}

}  // namespace

std::string StudyFit::key() const { return fmt::format("{}/{}/{}", group + 1, model_name(), size); }

Json judge_fit(const analysis::StudyGroup& group, const std::vector<double>& predicted, double seconds) {
  const eval::Scores scores =
      eval::score({{group.held_out().begin(), group.held_out().end()}, predicted}, data::Direction::minimize);
  Json result{{"seconds", seconds}};
  for (const eval::Metric metric : reported)
    result[eval::metric_names[static_cast<int>(metric)].key] = scores.of(metric);
  return result;
}

Outcome report_study(const Path& folder, const analysis::StudyData& data, const std::vector<StudyFit>& fits,
                     const Json& results) {
  Outcome outcome{.json = {{"out", folder.string()}, {"groups", Json::array()}, {"skipped", data.skipped}}};
  report::Grid summary{{"hardware", "workload", "label", "best", "metric", "error", "samples", "enough"}};
  std::vector<report::Chart> charts;
  for (std::size_t index = 0; index < data.groups.size(); ++index) {
    const analysis::StudyGroup& group = data.groups[index];
    const std::span<const StudyFit> own = std::ranges::equal_range(fits, index, {}, &StudyFit::group);
    const Json best = mark_best(group, charts.emplace_back(plot_curves(group, own, results, deciding_metric(group))));
    charts.push_back(plot_curves(group, own, results, eval::metric_names[static_cast<int>(eval::Metric::r2)]));
    outcome.json["groups"].push_back(best);
    Strings& row = summary.emplace_back(names_of(group));
    row.insert(row.end(), {best["best"], best["metric"], format_number(best["error"], 4), dump(best["samples"]),
                           dump(best["enough"])});
  }
  const std::string key =
      "From \"enough\" samples on, the best model stays within 10% of its final error. If that is near all samples, "
      "more would still help.";
  report::Grid skipped{{"skipped"}};
  for (const std::string& reason : data.skipped) skipped.push_back({reason});

  const report::Grid all = tabulate_fits(data, fits, results);
  io::write_csv(folder / "results.csv", table_of(all));
  io::write_csv(folder / "summary.csv", table_of(summary));
  report::write_workbook(folder / "results.xlsx",
                         {{"summary", summary, 5}, {"results", all, 4}, {"skipped", skipped, 1}});
  write_file(folder / "results.md",
             fmt::format("# Study\n\n{}\n{}\n\n{}\n## Every fit\n\n{}", report::render_markdown(summary), key,
                         data.skipped.empty() ? "" : report::render_markdown(skipped), report::render_markdown(all)));
  report::Page page("Learning curves");
  page.table(summary);
  page.paragraph(key);
  if (!data.skipped.empty()) page.table(skipped);
  for (const report::Chart& chart : charts) page.chart(chart);
  page.table(all, "Every fit");
  write_file(folder / "report.html", page.html());
  outcome.text = fmt::format("{}{}\nReport: {}, with results.csv, .xlsx and .md beside it\n",
                             report::render_text(summary), key, (folder / "report.html").string());
  return outcome;
}

data::Frame tabulate_samples(const analysis::StudyGroup& group) {
  Strings headers{"split", group.label.name};
  headers.insert(headers.end(), group.feature_names.begin(), group.feature_names.end());
  data::Frame table(headers);
  for (std::size_t row = 0; row < group.values.size(); ++row) {
    Strings cells{row < group.training_rows ? "train" : "test", format_number(group.values[row])};
    for (const double value : group.features[row]) cells.push_back(format_number(value));
    table.add_row(cells);
  }
  return table;
}

}  // namespace archcast::cli
