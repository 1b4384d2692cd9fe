#include <algorithm>

#include "cli/commands/search_results.hpp"
#include "report/page.hpp"

namespace archcast::cli {
namespace {

using api::Candidates;

/// So many results, and so many further points of the fronts, get a drawing. That keeps the page small.
constexpr std::size_t most_drawings = 100;

/// Such as `accuracy is for the task "birds".` Blank if no label depends on a task or hardware that has a name.
std::string describe_contexts(const search::Problem& problem, const data::Context& chosen) {
  Strings sentences;
  for (const search::Quantity& quantity : problem.quantities) {
    if (quantity.exact) continue;
    const data::Per per = quantity.predictor->find_label(quantity.name)->per;
    const std::string& name = quantity.output.any_task ? chosen.name(per) : quantity.output.context;
    if (quantity.output.origin == model::Origin::shared && !quantity.output.any_task) {
      sentences.push_back(quantity.name + " is the ranking that all tasks share.");
    } else if (!name.empty()) {
      sentences.push_back(fmt::format(R"({} is for the {} "{}".)", quantity.name, data::noun_of(per), name));
    }
  }
  return join(sentences, " ");
}

/// What the goal is plotted against: the other goals and each limited quantity, or else any other quantity.
std::vector<search::Goal> horizontal_axes(const search::Problem& problem) {
  std::vector<search::Goal> axes;
  const auto add = [&](search::Goal other) {
    if (other.quantity != problem.goals.front().quantity &&
        std::ranges::count(axes, other.quantity, &search::Goal::quantity) == 0)
      axes.push_back(other);
  };
  std::ranges::for_each(problem.goals, add);
  for (const search::Limit& limit : problem.limits) add(limit.as_goal());
  for (std::size_t at = 0; at < problem.quantities.size() && axes.empty(); ++at) {
    const search::Quantity& quantity = problem.quantities[at];
    const auto direction =
        quantity.exact ? data::Direction::minimize : quantity.predictor->find_label(quantity.name)->direction;
    if (direction) add({at, *direction});
  }
  return axes;
}

/// Makes the charts, and gathers a drawing for each point that can be pointed at.
class SearchPlots {
 public:
  SearchPlots(const search::Archive& archive, const Candidates& results)
      : archive_(archive),
        problem_(archive.problem()),
        results_(results.begin(), results.begin() + std::min(results.size(), most_drawings)) {
    for (const search::Candidate* result : results_) add_drawing(result, fmt::format("Result {}", drawings.size() + 1));
  }

  /// With no `other`, the goal is plotted against the order of discovery.
  report::Chart plot(const std::optional<search::Goal>& other) {
    const search::Goal goal = problem_.goals.front();
    const auto series_of = [&](const char* name, const Candidates& candidates) {
      report::Series series{.name = name};
      for (const search::Candidate* one : candidates) {
        series.x.push_back(other ? shown_value(*one, other->quantity) : one - archive_.candidates().data());
        series.y.push_back(shown_value(*one, goal.quantity));
      }
      return series;
    };
    Candidates all;
    for (const search::Candidate& candidate : archive_.candidates()) all.push_back(&candidate);
    report::Chart chart{.title = "Predictions",
                        .x_label = other ? shown_name(problem_.quantities[other->quantity]) : "order of discovery",
                        .y_label = shown_name(problem_.quantities[goal.quantity]),
                        .series = {series_of("looked at", all)}};
    if (other) {
      const Candidates front = thinned(archive_.front({goal, *other}));
      chart.series.push_back(with_marks(series_of("front", front), front));
      chart.series.back().line = true;
    }
    chart.series.push_back(with_marks(series_of("results", results_), results_));

    for (const search::Limit& limit : problem_.limits) {
      const search::Quantity& quantity = problem_.quantities[limit.quantity];
      const double bound = limit.bound / shown_unit(quantity);
      const bool on_x = other && limit.quantity == other->quantity;
      if (on_x || limit.quantity == goal.quantity)
        chart.limits.push_back({fmt::format("{} {:g}", limit.upper ? "at most" : "at least", bound), bound, on_x});
    }
    return chart;
  }

  std::vector<report::CaptionedSketch> drawings;  ///< Those of the results come first.

 private:
  static Candidates thinned(const Candidates& front) {
    if (front.size() <= most_drawings) return front;
    Candidates kept;
    for (std::size_t at = 0; at < most_drawings; ++at)
      kept.push_back(front[at * (front.size() - 1) / (most_drawings - 1)]);
    return kept;
  }

  double shown_value(const search::Candidate& candidate, std::size_t quantity) const {
    return candidate.estimates[quantity].value / shown_unit(problem_.quantities[quantity]);
  }

  void add_drawing(const search::Candidate* candidate, const std::string& caption) {
    if (!drawing_of_.try_emplace(candidate, drawings.size()).second) return;
    const space::Architecture& architecture = candidate->architecture;
    space::Sketch sketch = problem_.space->sketch(architecture);
    if (architecture.graph) sketch.notes.push_back(architecture.graph->file.filename().string());
    for (std::size_t at = 0; at < problem_.quantities.size(); ++at)
      sketch.notes.push_back(fmt::format("{}: {}", shown_name(problem_.quantities[at]),
                                         estimate_text(problem_.quantities[at], candidate->estimates[at])));
    drawings.push_back({caption, std::move(sketch)});
  }

  report::Series with_marks(report::Series series, const Candidates& candidates) {
    for (const search::Candidate* candidate : candidates) {
      add_drawing(candidate, "A point of the front");
      series.marks.push_back({drawing_of_.at(candidate), drawings[drawing_of_.at(candidate)].caption});
    }
    return series;
  }

  const search::Archive& archive_;
  const search::Problem& problem_;
  Candidates results_;
  std::map<const search::Candidate*, std::size_t> drawing_of_;
};

}  // namespace

std::string render_search_page(const api::FinishedSearch& done, const std::string& title, const std::string& effort) {
  const search::Problem& problem = done.found.archive.problem();
  report::Page page(title);
  for (const search::Quantity& quantity : problem.quantities) {
    if (!quantity.output.quality_warning().empty()) page.warning(quantity.output.quality_warning());
  }
  if (const std::string contexts = describe_contexts(problem, done.options.context); !contexts.empty())
    page.paragraph(contexts);
  if (done.task_change) page.paragraph("Note that " + done.task_change->describe() + ".");
  page.paragraph(effort + ". " +
                 (done.verified ? describe_verification(*done.verified)
                                : "Labels are predictions: measure a result before you rely on it."));
  page.paragraph(
      "Point at a result, a point of the front or a row of the table to see its architecture. The Tab key goes through "
      "them too.");

  const Candidates results = done.results();
  SearchPlots plots(done.found.archive, results);
  std::vector<report::Chart> charts;
  for (const search::Goal& other : horizontal_axes(problem)) charts.push_back(plots.plot(other));
  if (charts.empty()) charts.push_back(plots.plot(std::nullopt));

  const report::Grid all = result_grid(problem, results, done.verified.value_or(api::Verification()), true);
  page.explorer(charts, plots.drawings, {all.begin(), all.begin() + 1 + std::min(results.size(), most_drawings)});
  if (results.size() > most_drawings) page.table(all, fmt::format("All {} results", results.size()));
  return page.html();
}

}  // namespace archcast::cli
