#include <ranges>

#include "report/explanation_report.hpp"
#include "report/page.hpp"

namespace archcast::report {
namespace {

using TimedPart = eval::OperatorTimes::Part;

std::string model_title(const eval::OperatorTimes& model) {
  return model.hardware.empty() ? model.file : fmt::format("{} on {}", model.file, model.hardware);
}

/// PyTorch's exporter starts a node's name with a slash, which would make a page take it for a path.
std::string node_title(const TimedPart& part) { return part.name.substr(part.name.starts_with('/') ? 1 : 0); }

std::string time_share(const eval::OperatorTimes& model, const TimedPart& part) {
  return fmt::format("{:.1f}%", 100 * part.time.value / model.total.value);
}

std::string times_headline(const eval::OperatorTimes& model) {
  std::string text = fmt::format("It is predicted to take {} ms, with a 90% interval from {} to {}.",
                                 figure(model.total.value), figure(model.total.low), figure(model.total.high));

  return text + fmt::format(" {} takes {} of that, and the slowest node is {} with {}.", model.types.front().type,
                            time_share(model, model.types.front()), node_title(model.nodes.front()),
                            time_share(model, model.nodes.front()));
}

Grid types_grid(const eval::OperatorTimes& model, std::size_t count) {
  Grid grid{{"operator", "nodes", "MACs (M)", "ms", "share"}};
  for (const TimedPart& part : model.types | std::views::take(count))
    grid.push_back({part.type, std::to_string(part.nodes), format_for_prose(part.macs / 1e6, 3),
                    figure(part.time.value), time_share(model, part)});
  return grid;
}

Grid nodes_grid(const eval::OperatorTimes& model, std::size_t count) {
  Grid grid{{"node", "operator", "output", "MACs (M)", "ms", "share"}};
  for (const TimedPart& part : model.nodes | std::views::take(count))
    grid.push_back({node_title(part), part.type, part.output_shape, format_for_prose(part.macs / 1e6, 3),
                    figure(part.time.value), time_share(model, part)});
  return grid;
}

RowChart times_chart(std::string title, const std::vector<TimedPart>& parts) {
  constexpr std::size_t most_parts = 12;
  RowChart chart{std::move(title), "predicted ms"};
  for (const TimedPart& part : parts | std::views::take(most_parts))
    chart.rows.push_back(
        {part.name.empty() ? part.type : node_title(part), part.time.value, part.time.low, part.time.high});
  return chart;
}

}  // namespace

std::string summarise(const std::vector<eval::OperatorTimes>& models) {
  constexpr std::size_t most_lines = 5;
  std::string text;
  for (const eval::OperatorTimes& model : models) {
    text += fmt::format("{}\n{}", model_title(model), render_text(Findings{{"", times_headline(model)}}));
    if (models.size() == 1)
      text += render_text(types_grid(model, most_lines)) + '\n' + render_text(nodes_grid(model, most_lines));
    text += '\n';
  }
  return text;
}

std::string render_html(const std::string& run, const std::vector<eval::OperatorTimes>& models) {
  constexpr std::size_t most_nodes_listed = 200;
  Page page("Where the time goes, according to " + run);
  page.paragraph(
      "These times are predictions, and thin lines are their 90% intervals. Timings of whole models do not show how "
      "the time divides among operators, so the parts are more reliable if the run has learned from profiles too.");
  for (const eval::OperatorTimes& model : models) {
    page.heading(model_title(model));
    for (const std::string& warning : model.warnings) page.warning(warning);
    page.paragraph(times_headline(model));
    page.chart(times_chart("Time by operator", model.types));
    page.chart(times_chart("The slowest nodes", model.nodes));
    page.table(types_grid(model, model.types.size()), "Every operator");
    page.table(nodes_grid(model, most_nodes_listed), model.nodes.size() > most_nodes_listed
                                                         ? fmt::format("The slowest {} nodes", most_nodes_listed)
                                                         : "Every node");
  }
  return page.html();
}

}  // namespace archcast::report
