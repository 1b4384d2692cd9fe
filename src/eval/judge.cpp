#include "eval/judge.hpp"

#include <algorithm>

namespace archcast::eval {
namespace {

model::Verdict verdict_of(const ScoredRows& rows, const Comparison& comparison) {
  if (model::is_like_a_constant(rows.measured, rows.predicted)) return model::Verdict::learned_nothing;
  const bool matched = std::ranges::any_of(comparison.baselines, [&](const auto& baseline) {
    return baseline.second.of(Metric::mae) <= comparison.model.of(Metric::mae) &&
           baseline.second.of(Metric::spearman) >= comparison.model.of(Metric::spearman);
  });
  return matched ? model::Verdict::no_better_than_baselines : model::Verdict::useful;
}

}  // namespace

void judge_outputs(model::Predictor& predictor, const std::vector<Evaluation>& evaluations) {
  for (const Evaluation& evaluation : evaluations) {
    const HeldOut& held_out = evaluation.rows;
    for (model::Output& output : predictor.outputs) {
      if (held_out.kind != "labels" || output.label != held_out.label || output.source_only ||
          output.origin == model::Origin::shared || output.label == data::failure_label)
        continue;
      Indices own;
      for (std::size_t row = 0; row < held_out.groups.size(); ++row) {
        if (output.any_task || held_out.groups[row] == output.context) own.push_back(row);
      }
      if (own.size() < model::fewest_rows_to_judge) continue;
      const bool all = own.size() == held_out.groups.size();
      output.verdict =
          verdict_of(held_out.model.select(own), all ? evaluation.overall : evaluation.groups.at(output.context));
    }
  }
}

}  // namespace archcast::eval
