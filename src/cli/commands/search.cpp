#include "cli/commands/search.hpp"

#include <algorithm>

#include "cli/commands/run_arguments.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "core/error.hpp"
#include "report/page.hpp"
#include "space/columns/column_space.hpp"

namespace archcast::cli {
namespace {

using api::Candidates;

/// For people: short figures, with each interval beside its prediction.
report::Grid result_grid(const search::Problem& problem, const Candidates& results, bool with_architectures) {
  report::Grid grid{{"rank"}};
  const space::ColumnSpace* columns = problem.space->as_columns();
  // Many variables would not fit a terminal.
  constexpr int most_variables = 10;
  if (columns != nullptr && !with_architectures && columns->nodes() <= most_variables)
    std::ranges::copy(columns->names(), std::back_inserter(grid.front()));
  const bool shows_variables = grid.front().size() > 1;
  if (problem.space->has_resolution()) grid.front().emplace_back(space::resolution_variable);
  for (const search::Quantity& quantity : problem.quantities)
    grid.front().push_back(quantity.name + (quantity.exact ? " (M)" : " (90% interval)"));
  if (with_architectures) grid.front().emplace_back("arch");
  for (const search::Candidate* result : results) {
    Strings& row = grid.emplace_back(Strings{std::to_string(grid.size())});
    if (shows_variables) std::ranges::copy(columns->format_cells(result->architecture), std::back_inserter(row));
    if (problem.space->has_resolution())
      row.push_back(std::to_string(problem.space->resolution(result->architecture.numbers)));
    for (std::size_t at = 0; at < problem.quantities.size(); ++at) {
      const data::Estimate& estimate = result->estimates[at];
      row.push_back(problem.quantities[at].exact
                        ? report::figure(estimate.value / 1e6)
                        : fmt::format("{} ({} to {}{})", report::figure(estimate.value), report::figure(estimate.low),
                                      report::figure(estimate.high), estimate.outside ? ", outside" : ""));
    }
    if (with_architectures)
      row.push_back(problem.space->has_files() ? result->architecture.network->file.filename().string()
                                               : problem.space->spell(result->architecture));
  }
  return grid;
}

/// Adds the measured latencies after the rank, if there are any.
report::Grid with_measured(report::Grid grid, const api::Verification& verified) {
  for (std::size_t row = 0; row < grid.size() && !verified.results.empty(); ++row)
    grid[row].insert(grid[row].begin() + 1,
                     row == 0 ? "measured ms" : report::figure(verified.results[row - 1].latency_ms));
  return grid;
}

std::string describe_verification(const api::Verification& verified) {
  std::string text = fmt::format(
      "Timed {}{}.", count_of(verified.timed, "result"),
      verified.broke_the_limit == 0 ? "" : fmt::format(", of which {} broke the limit", verified.broke_the_limit));
  if (!std::isnan(verified.usual_ratio))
    text += fmt::format(" They took {:.2f} times their predicted latency, at the median.", verified.usual_ratio);
  return text;
}

/// The goal against the second goal, or else against what is limited, or else against any other quantity.
report::Chart plot_front(const search::Archive& archive, const Candidates& results) {
  const search::Problem& problem = archive.problem();
  const search::Goal goal = problem.goals.front();
  std::vector<search::Goal> others{problem.goals.back()};
  for (const search::Limit& limit : problem.limits) others.push_back({limit.quantity, !limit.upper});
  for (std::size_t at = 0; at < problem.quantities.size(); ++at)
    others.push_back({at, problem.quantities[at].better == data::Better::higher});
  std::erase_if(others, [&](const search::Goal& other) { return other.quantity == goal.quantity; });
  const auto series = [&](const char* name, const Candidates& candidates, bool line) {
    report::Series result{.name = name, .line = line};
    for (const search::Candidate* one : candidates) {
      result.x.push_back(others.empty() ? one - archive.candidates().data()
                                        : one->estimates[others.front().quantity].value);
      result.y.push_back(one->estimates[goal.quantity].value);
    }
    return result;
  };
  Candidates all;
  for (const search::Candidate& candidate : archive.candidates()) all.push_back(&candidate);
  report::Chart chart{
      .title = "Predictions",
      .x_label = others.empty() ? "order of discovery" : problem.quantities[others.front().quantity].name,
      .y_label = problem.quantities[goal.quantity].name,
      .series = {series("looked at", all, false), series("results", results, false)}};
  if (!others.empty()) chart.series.push_back(series("front", archive.front(goal, others.front()), true));
  return chart;
}

}  // namespace

Outcome search_runs(const SearchArguments& options) {
  const Path page_file = Path(options.out).replace_extension(".html");
  const bool has_page = !is_standard_output(options.out);
  for (const Path& run : options.runs) {
    check_not_input(options.out, run, options.aim.candidates.path());
    check_not_input(page_file, run);
  }
  const std::vector<model::Predictor> predictors = api::load_predictors(options.runs, options.runner);
  // Timing may start commands and write temporary files, which a signal must not leave behind.
  std::optional<StopGuard> guard;
  if (!options.runtime.name.empty()) guard.emplace();
  const api::FinishedSearch done =
      api::search_and_verify(predictors, api::identity_of_run(options.runs.front()), options);
  const auto& [archive, method, best] = done.found;
  const search::Problem& problem = archive.problem();
  const Candidates results = done.results();
  const api::Verification verified = done.verified.value_or(api::Verification());

  Strings limits;
  for (const search::Limit& limit : problem.limits) limits.push_back(search::describe_limit(problem, limit));
  const std::string_view method_name =
      options.aim.candidates.empty() ? search::search_method_names[static_cast<int>(method)] : "candidates";
  const std::string title = api::describe_aim(*predictors.front().space, done.options, limits);
  const std::string how = fmt::format(
      "by {}", method == search::SearchMethod::random
                   ? "random search"
                   : (method == search::SearchMethod::hybrid ? "evolution from diffusion's samples" : method_name));
  const std::string effort =
      fmt::format("{} looked at, {}", count_of(archive.candidates().size(), "architecture"),
                  options.aim.candidates.empty() ? how : "from " + options.aim.candidates.path().filename().string());
  report::Page page(title);
  page.paragraph(effort + ". " +
                 (!done.verified ? "Labels are predictions: measure a result before you rely on it."
                                 : describe_verification(verified)));
  for (const search::Quantity& quantity : problem.quantities) {
    if (!quantity.output.quality_warning().empty())
      page.paragraph("Warning: " + quantity.output.quality_warning() + '.');
  }
  page.chart(plot_front(archive, results));
  page.table(with_measured(result_grid(problem, results, true), verified));
  write_table(options.out, done.table);
  if (has_page) write_file(page_file, page.html());

  const Candidates shown(results.begin(), results.begin() + std::min<std::ptrdiff_t>(std::ssize(results), 10));
  return {fmt::format("{}: {}\n{}Wrote {} to {}{}\n", title, effort,
                      report::render_text(with_measured(result_grid(problem, shown, false), verified)) +
                          (!done.verified ? "" : describe_verification(verified) + '\n'),
                      count_of(results.size(), "architecture"), output_name(options.out),
                      has_page ? ", and a plot to " + page_file.string() : ""),
          {{"out", options.out.string()},
           {"page", has_page ? Json(page_file.string()) : Json()},
           {"rows", results.size()},
           {"method", method_name},
           {"looked_at", archive.candidates().size()},
           {"timed", verified.timed}}};
}

}  // namespace archcast::cli
