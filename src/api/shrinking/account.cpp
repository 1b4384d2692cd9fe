#include "api/shrinking/account.hpp"

#include <ranges>
#include "api/shrinking/exploration.hpp"
#include "model/regressors/cost_regressor.hpp"
#include "report/page.hpp"
#include "space/subnets.hpp"

namespace archcast::api {
namespace {

/// The labels of quality, and not the costs.
Strings quality_labels(const Subnet& subnet) {
  Strings labels;
  for (const auto& entry : subnet.values) {
    if (!position({speedup_label, data::latency_label}, entry.first) &&
        std::ranges::count(model::exact_cost_names, entry.first) == 0)
      labels.push_back(entry.first);
  }
  return labels;
}

std::string with_interval(const data::Estimate& estimate, int digits) {
  const auto shown = [&](double value) { return report::format_for_prose(value, digits); };
  if (shown(estimate.low) == shown(estimate.high)) return shown(estimate.value);
  return fmt::format("{} ({} to {})", shown(estimate.value), shown(estimate.low), shown(estimate.high));
}

std::string describe_figures(const Subnet& subnet, const Subnet& original) {
  Strings parts;
  for (const std::string& label : quality_labels(subnet)) {
    const bool is_relative = position({measure::agreement_label, measure::pixel_agreement_label, measure::cosine_label,
                                       measure::distortion_label},
                                      label)
                                 .has_value();
    parts.push_back(
        fmt::format("{} {}{}", label, with_interval(subnet.values.at(label), label == measure::cosine_label ? 4 : 3),
                    is_relative ? "" : " against the original's " + report::format_for_prose(original[label], 3)));
  }
  return fmt::format("{} {} times as fast: {} ms against {}. Its weights take {} MB against {}. It has {}.",
                     subnet.is_timed ? "is" : "is predicted to be", with_interval(subnet.values.at(speedup_label), 3),
                     report::format_for_prose(subnet[data::latency_label], 3),
                     report::format_for_prose(original[data::latency_label], 3),
                     report::format_for_prose(subnet["weight_bytes"] / 1e6, 3),
                     report::format_for_prose(original["weight_bytes"] / 1e6, 3), listing(parts, "and"));
}

report::Chart front_chart(const Account& account, const std::string& label) {
  const auto series = [&](const char* name, const Subnets& subnets, bool line) {
    report::Series drawn{.name = name, .line = line};
    for (const Subnet& subnet : subnets) {
      drawn.x.push_back(subnet[speedup_label]);
      drawn.y.push_back(subnet[label]);
    }
    return drawn;
  };
  report::Chart chart{
      .title = label + " against speed",
      .x_label = "speed-up",
      .y_label = label,
      .series = {series("front, held out", account.finals.front, true), series("searched", account.searched, false),
                 series("original", {account.finals.original}, false)}};
  if (account.finals.quantised) chart.series.push_back(series("all in int8", {*account.finals.quantised}, false));
  for (const auto* bounds : {&account.goal.costs, &account.goal.qualities}) {
    for (const search::Bound& bound : *bounds) {
      if (bound.label == label || bound.label == speedup_label)
        chart.limits.push_back({"goal", bound.value, bound.label == speedup_label});
    }
  }
  return chart;
}

void describe_blocks(report::Page& page, const Account& account, const graph::edit::Plan& plan) {
  report::Grid kept{{"block", "first layer", "kept", "precision"}};
  report::RowChart losses{"Where the loss comes from", "% of the distortion"};
  const auto add_loss = [&](const std::string& name, gp::LogTime loss) {
    losses.rows.push_back({name, std::exp(loss.mean)});
  };
  for (std::size_t at = 0; at < plan.sizes.size(); ++at) {
    const graph::edit::Block& block = account.structure.blocks[at];
    const std::string noun = block.size_noun() == "heads" ? "heads" : "channels";
    const std::string size =
        block.groups.empty() ? "whole" : fmt::format("{} of {} {}", plan.sizes[at], block.full_size(), noun);
    const std::string_view precision = graph::edit::precision_names.at(static_cast<std::size_t>(plan.precisions[at]));
    kept.push_back({std::to_string(at + 1), block.name, plan.sizes[at] == 0 ? "removed" : size,
                    std::string(plan.sizes[at] == 0 ? "" : precision)});
    add_loss(fmt::format("{} = {}", space::size_column(account.structure, at), plan.sizes[at]),
             account.distortion.of_size(at, plan.sizes[at]));
    add_loss(fmt::format("{} = {}", space::precision_column(at), precision),
             account.distortion.of_precision(at, plan.precisions[at]));
  }
  add_loss(fmt::format("resolution = {}", plan.resolution), account.distortion.of_resolution(plan.resolution));
  if (plan.resolution > 0)
    page.paragraph(fmt::format("It works at a resolution of {}, and takes images of {}.", plan.resolution,
                               account.structure.resolutions.back()));
  page.table(kept);

  constexpr std::size_t most_shown = 12;
  double total = 0;
  for (const report::RowChart::Row& row : losses.rows) total += row.value;
  std::erase_if(losses.rows, [](const report::RowChart::Row& row) { return row.value == 0; });
  std::ranges::stable_sort(losses.rows, std::greater(), &report::RowChart::Row::value);
  losses.rows.resize(std::min(losses.rows.size(), most_shown));
  for (report::RowChart::Row& row : losses.rows) row.value *= 100 / total;
  if (losses.rows.empty()) return;
  page.paragraph("These shares are the predictor's, which takes the changes to add up.");
  page.chart(losses);
}

}  // namespace

std::string describe_structure(const graph::edit::Structure& structure) {
  const auto count = [&](const auto& holds) { return std::ranges::count_if(structure.blocks, holds); };
  return fmt::format(
      "the model has {}: {} with heads to cut, {} with widths, and {} that may be removed{}",
      count_of(structure.blocks.size(), "block"), count([](const auto& block) { return block.size_noun() == "heads"; }),
      count([](const auto& block) { return block.size_noun() == "width"; }),
      count([](const auto& block) { return block.sizes.front() == 0; }),
      structure.resolutions.empty() ? ""
                                    : fmt::format("; its resolution may fall to {}", structure.resolutions.front()));
}

std::string Account::miss() const {
  if (finals.is_met) return {};
  const std::size_t nearest = finals.chosen.value();
  std::string text = fmt::format("no subnet has {}. The nearest is {}, which on the held-out samples is {}",
                                 goal.describe(), finals.files[nearest], describe_subnet(finals.front[nearest], goal));
  for (const search::Bound& bound : goal.qualities) {
    if (ShrinkGoal::excess(finals.original, {bound}) > 0)
      text += fmt::format(". The original itself has only {} {}", bound.label,
                          with_interval(finals.original.values.at(bound.label), 3));
  }
  if (!structure.obstacles.empty())
    text +=
        fmt::format(". It could not vary {}: {}", structure.obstacles.back().part, structure.obstacles.back().reason);
  return text;
}

report::Findings Account::findings() const {
  report::Findings findings;
  if (finals.chosen) {
    const Subnet& chosen = finals.front[*finals.chosen];
    findings.push_back(
        {"Goal", fmt::format("{}, which {}.", goal.describe(), finals.is_met ? "is met" : "no subnet meets")});
    const std::string& name = finals.is_met ? best_network_name : finals.files[*finals.chosen];
    findings.push_back({finals.is_met ? "Best" : "Nearest",
                        chosen.plan == finals.original.plan
                            ? name + " is the original with nothing cut, since no subnet serves the goal better."
                            : name + ' ' + describe_figures(chosen, finals.original)});
    if (finals.is_met && chosen.plan != finals.original.plan && ShrinkGoal::excess(chosen, goal.qualities, 1) > 0)
      findings.push_back({"Doubt",
                          "The limit on quality lies within its interval, so other samples may fall a little short of "
                          "it. More samples narrow the interval."});
    if (finals.is_met && finals.passed_over > 0)
      findings.push_back(
          {"Passed over", fmt::format("{} met the goal in the search, and missed it on the held-out samples.",
                                      count_of(finals.passed_over, "faster subnet"))});
  }
  if (finals.quantised)
    findings.push_back({"All in int8", "With nothing cut, it is " + describe_subnet(*finals.quantised, goal) + '.'});
  findings.push_back(
      {"Samples",
       fmt::format(
           "{} refitted the weights, and {} scored {}. The figures here are from {} others, with 90% intervals.",
           count_of(calls.refitting, "call"), calls.search, count_of(searched.size() - 1, "subnet"), calls.held_out)});
  findings.push_back({"Timing", timed_how.empty()
                                    ? fmt::format("Nothing was timed: the latencies are predictions for {}.", hardware)
                                    : fmt::format("In turns with the original, {}.", timed_how)});
  std::map<std::string, Strings> by_reason;
  for (const auto& [part, reason] : structure.obstacles) by_reason[reason].push_back(part);
  constexpr std::size_t most_reasons = 3;
  for (const auto& [reason, parts] : by_reason | std::views::take(most_reasons))
    findings.push_back({"Not varied", fmt::format("{}: {}.", listing(parts, "and"), reason)});
  return findings;
}

report::Grid Account::summary() const {
  const Strings labels = quality_labels(finals.original);
  report::Grid grid{{"", speedup_label, data::latency_label, "MB"}};
  grid.front().insert(grid.front().end(), labels.begin(), labels.end());
  const auto add = [&](const std::string& name, const Subnet& subnet) {
    Strings& row = grid.emplace_back(Strings{name, report::figure(subnet[speedup_label]),
                                             report::figure(subnet[data::latency_label]),
                                             report::figure(subnet["weight_bytes"] / 1e6)});
    for (const std::string& label : labels) row.push_back(report::figure(subnet[label]));
  };
  add("the original", finals.original);
  for (std::size_t at = finals.front.size(); at-- > 0;)
    add(at == finals.chosen && finals.is_met ? best_network_name : finals.files[at], finals.front[at]);
  return grid;
}

std::string Account::page() const {
  report::Page page(model_name + ", shrunk");
  if (!finals.is_met) page.warning(miss());
  page.findings(findings());
  page.heading("The front");
  for (const std::string& label : quality_labels(finals.original)) page.chart(front_chart(*this, label));
  page.table(summary());
  const std::size_t shown = finals.chosen.value_or(finals.front.size() / 2);
  page.heading("What was kept in " + (finals.chosen && finals.is_met ? best_network_name : finals.files[shown]));
  describe_blocks(page, *this, finals.front[shown].plan);
  if (structure.obstacles.empty()) return page.html();
  page.heading("What could not be varied");
  report::Grid obstacles{{"part", "why"}};
  for (const auto& [part, reason] : structure.obstacles) obstacles.push_back({part, reason});
  page.table(obstacles);
  return page.html();
}

}  // namespace archcast::api
