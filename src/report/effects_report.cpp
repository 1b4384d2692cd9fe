#include <algorithm>
#include <ranges>

#include "report/explanation_report.hpp"
#include "report/page.hpp"

namespace archcast::report {
namespace {

constexpr std::size_t most_rows_drawn = 20;

std::string effects_title(const eval::LabelEffects& label) {
  return label.context.empty() ? label.label : fmt::format("{} on {}", label.label, label.context);
}

std::string change_text(const eval::LabelEffects& label, double change) {
  return (change > 0 ? "+" : "") + format_for_prose(change) + (label.in_percent ? "%" : "");
}

std::string effect_text(const eval::LabelEffects& label, const eval::Effect& effect) {
  return fmt::format("{} ({} to {})", change_text(label, effect.value), change_text(label, effect.low),
                     change_text(label, effect.high));
}

std::string change_axis(const eval::LabelEffects& label) {
  return fmt::format("change in {}{}", label.label, label.in_percent ? ", in percent" : "");
}

std::string variable_title(const eval::VariableEffects& variable) {
  return variable.place.empty() ? variable.name : variable.name + ", for each " + variable.place;
}

std::string effects_headline(const eval::LabelEffects& label) {
  constexpr double notable_share = 0.05;
  Strings leading;
  for (const eval::VariableEffects& variable : label.variables | std::views::take(3)) {
    if (variable.share >= notable_share || leading.empty())
      leading.push_back(fmt::format("{} ({:.0f}%)", variable.name, 100 * variable.share));
  }
  if (label.additive_share == 0) return fmt::format("It predicts {} whatever the choices are.", figure(label.typical));
  const bool any_is_clear = std::ranges::any_of(label.variables, [](const eval::VariableEffects& variable) {
    return std::ranges::any_of(variable.choices, [](const eval::Effect& one) { return one.low > 0 || one.high < 0; });
  });
  return fmt::format(
      "A typical architecture's {} is {}. By their share of how the predictions vary, what matters most is {}. "
      "Interactions make up {:.0f}%.{}",
      label.label, figure(label.typical), listing(leading, "and"), 100 * (1 - label.additive_share),
      any_is_clear ? "" : " No effect is clear yet, since every interval includes 0.");
}

std::string row_headline(const eval::LabelEffects& label, const eval::RowEffects& row) {
  const data::Estimate& estimate = row.estimate;
  return fmt::format("Row {} is predicted at {} ({} to {}{}), which is {} from a typical architecture.", row.row + 1,
                     figure(estimate.value), figure(estimate.low), figure(estimate.high),
                     estimate.outside ? ", outside" : "",
                     change_text(label, label.in_percent ? 100 * ((estimate.value / label.typical) - 1)
                                                         : estimate.value - label.typical));
}

Grid extremes_grid(const eval::LabelEffects& label, std::size_t count) {
  Grid grid{{"variable", "share", "lowest at", "effect (90% interval)", "highest at", "effect (90% interval)"}};
  for (const eval::VariableEffects& variable : label.variables | std::views::take(count)) {
    const auto [lowest, highest] = std::ranges::minmax(variable.choices, {}, &eval::Effect::value);
    grid.push_back({variable_title(variable), fmt::format("{:.0f}%", 100 * variable.share), lowest.choice,
                    effect_text(label, lowest), highest.choice, effect_text(label, highest)});
  }
  return grid;
}

std::string tasks_headline(const eval::TaskDependence& by_task) {
  if (by_task.share < 0.005) return fmt::format("It orders architectures alike on all {} tasks.", by_task.tasks);
  return fmt::format("Over {} tasks, {:.0f}% of the variation in the architectures' ranks depends on the task.",
                     by_task.tasks, 100 * by_task.share);
}

Grid tasks_grid(const eval::TaskDependence& by_task, std::size_t count) {
  Grid grid{{"variable", "share that depends on the task", by_task.has_direction ? "best at" : "highest at"}};
  for (const eval::VariableByTask& variable : by_task.variables | std::views::take(count)) {
    Strings best;
    for (const auto& [choice, tasks] : variable.best | std::views::take(3))
      best.push_back(
          fmt::format("{} on {}", choice, tasks.size() == 1 ? excerpt(tasks.front()) : count_of(tasks.size(), "task")));
    grid.push_back({variable.name, fmt::format("{:.1f}%", 100 * variable.share), join(best, ", ")});
  }
  return grid;
}

Grid parts_grid(const eval::LabelEffects& label, const eval::RowEffects& row, std::size_t count) {
  Grid grid{{"variable", "choice", "effect (90% interval)"}};
  for (const eval::Effect& part : row.parts | std::views::take(count))
    grid.push_back({part.variable, part.choice, effect_text(label, part)});
  if (row.parts.size() > count) {
    double rest = 0;
    for (const eval::Effect& part : row.parts | std::views::drop(count))
      rest += part.value + (label.in_percent ? rest * part.value / 100 : 0);
    grid.push_back({count_of(row.parts.size() - count, "other"), "", change_text(label, rest)});
  }
  grid.push_back({"interactions", "", change_text(label, row.interactions)});
  return grid;
}

void add_row_effects(Page& page, const space::Space& space, const eval::LabelEffects& label,
                     const eval::RowEffects& row) {
  constexpr std::size_t most_parts_drawn = 10;
  page.subheading(fmt::format("Row {}", row.row + 1));
  page.paragraph(row_headline(label, row));
  RowChart chart{"Its largest differences from a typical one", change_axis(label)};
  for (const auto& [variable, choice, value, low, high] : row.parts | std::views::take(most_parts_drawn))
    chart.rows.push_back({fmt::format("{}: {}", variable, choice), value, low, high});
  chart.rows.push_back({"interactions", row.interactions});
  page.chart(chart);
  page.drawing({"The architecture", space.sketch(row.architecture)});
  page.table(parts_grid(label, row, row.parts.size()), "All its differences");
}

void add_choice_effects(Page& page, const eval::LabelEffects& label) {
  constexpr std::size_t most_shares_drawn = 20;
  constexpr std::size_t most_bars_drawn = 60;
  RowChart shares{"What matters most", "share of the variation in predictions, in percent"};
  RowChart effects{"What each choice does", change_axis(label)};
  Grid grid{{"variable", "share %", "choice", label.in_percent ? "effect %" : "effect", "90% from", "90% to"}};
  for (const eval::VariableEffects& variable : label.variables) {
    const bool is_drawn = effects.rows.size() < most_bars_drawn;
    if (shares.rows.size() < most_shares_drawn) shares.rows.push_back({variable.name, 100 * variable.share});
    if (is_drawn) effects.rows.push_back({variable_title(variable)});
    for (const auto& [name, choice, value, low, high] : variable.choices) {
      if (is_drawn) effects.rows.push_back({choice, value, low, high});
      grid.push_back({variable_title(variable), format_for_prose(100 * variable.share), choice, figure(value),
                      figure(low), figure(high)});
    }
  }
  page.chart(shares);
  page.chart(effects);
  page.table(grid, "Every choice");
}

}  // namespace

std::string summarise(const std::vector<eval::LabelEffects>& labels) {
  constexpr std::size_t most_lines = 5;
  constexpr std::size_t most_rows_printed = 3;
  std::string text;
  for (const eval::LabelEffects& label : labels) {
    text += fmt::format("{}\n{}", effects_title(label), render_text(Findings{{"", effects_headline(label)}}));
    if (label.rows.empty()) text += render_text(extremes_grid(label, most_lines));
    for (const eval::RowEffects& row : label.rows | std::views::take(most_rows_printed))
      text += fmt::format("\n  {}\n{}", row_headline(label, row), render_text(parts_grid(label, row, most_lines)));
    if (!label.by_task.variables.empty())
      text += '\n' + render_text(Findings{{"", tasks_headline(label.by_task)}}) +
              render_text(tasks_grid(label.by_task, most_lines));
    text += '\n';
  }
  return text;
}

std::string render_html(const std::string& run, const space::Space& space,
                        const std::vector<eval::LabelEffects>& labels) {
  Page page("What the choices do, according to " + run);
  page.paragraph(
      "An effect is how far a choice moves the prediction from that of the average choice, over random "
      "architectures like those that the model has seen. Thin lines are 90% intervals. All this is what the model "
      "believes, so it is only as good as the model.");
  for (const eval::LabelEffects& label : labels) {
    page.heading(effects_title(label));
    for (const std::string& warning : label.warnings) page.warning(warning);
    page.paragraph(effects_headline(label));
    if (!label.constants.empty())
      page.paragraph(fmt::format("Nothing is known of what never varied: {}.", listing(label.constants, "and")));
    if (label.rough_intervals)
      page.paragraph(
          "The intervals are rough: the model's whole error was divided among the variables by a fixed rule.");
    if (label.rows.size() > most_rows_drawn)
      page.paragraph(fmt::format("The first {} of {} rows are shown. The command's JSON has all.", most_rows_drawn,
                                 label.rows.size()));
    for (const eval::RowEffects& row : label.rows | std::views::take(most_rows_drawn))
      add_row_effects(page, space, label, row);
    if (!label.rows.empty()) page.subheading("All choices");
    add_choice_effects(page, label);
    if (label.by_task.variables.empty()) continue;
    page.subheading("What depends on the task");
    page.paragraph(tasks_headline(label.by_task));
    page.table(tasks_grid(label.by_task, label.by_task.variables.size()));
  }
  return page.html();
}

}  // namespace archcast::report
