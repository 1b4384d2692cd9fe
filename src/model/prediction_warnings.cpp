#include "model/prediction_warnings.hpp"

#include <cmath>

#include "core/text.hpp"
#include "data/conditions.hpp"

namespace archcast::model {
namespace {

/// If the row was measured under other conditions than the output, widens its estimate and says which differs.
std::string allow_for_conditions(const Output& output, const data::Context& context, data::Estimate& estimate) {
  if (output.conditions.empty() || (context.conditions == output.conditions && context.hardware == output.context))
    return {};
  const Support& support = *output.support;
  const bool is_accuracy = data::default_label(output.label).is_accuracy();
  const data::Setup learned = data::Setup::parse(output.context, output.conditions);
  const data::Setup stated =
      data::Setup::parse(output.label == data::accuracy_label ? context.task : context.hardware, context.conditions);
  const auto condition = learned.first_conflict(stated);
  if (!condition) return {};

  // Time can go in proportion to the batch or the threads. Another precision or backend can well change it threefold.
  const std::string& theirs = learned.conditions.at(*condition);
  const std::string& own = stated.conditions.at(*condition);
  const double ratio = parse_number(own).value_or(0) / parse_number(theirs).value_or(0);
  const double log_ratio = std::abs(std::log(std::isnormal(ratio) && ratio > 0 ? ratio : 3));
  constexpr double share_lost = 0.1;  // Of a perfect accuracy. Quantising can cost a small network that much.
  const double of_cost = support.logarithmic ? log_ratio : std::abs(estimate.value) * std::expm1(log_ratio);
  const double reach = is_accuracy && support.most <= 100 ? share_lost * support.most : of_cost;
  estimate = gp::Drift{reach, support.logarithmic, support.least, support.most}.widen(estimate);
  estimate.outside = true;
  return fmt::format("it has {} {}, and the rows had {}", *condition, own, theirs);
}

}  // namespace

void PredictionWarnings::review(const Output& output, Batch& batch, std::span<const data::Subject> subjects,
                                std::span<const std::size_t> rows, data::Estimates& estimates) {
  if (output.verdict != Verdict::useful) verdicts_.insert(output.quality_warning());
  for (std::size_t at = 0; at < rows.size(); ++at) {
    std::string reason = allow_for_conditions(output, subjects[rows[at]].context, estimates[at]);
    if (!estimates[at].outside) continue;
    if (outside_.empty() || rows[at] < *outside_.begin()) {
      Batch one = batch.row(at);
      first_reason_ = fmt::format("for {}, {}", output.title(), reason.empty() ? output.explain_outside(one) : reason);
    }
    outside_.insert(rows[at]);
  }
}

void PredictionWarnings::warn(std::size_t all_rows, const data::RowPlace& place, const Runner& runner) const {
  for (const std::string& verdict : verdicts_) runner.warn("{}", verdict);
  if (outside_.empty()) return;
  runner.warn("{} of {} {} outside what the model has seen, and so got wider intervals. The first is {}: {}",
              outside_.size(), count_of(all_rows, "row"), outside_.size() == 1 ? "lies" : "lie",
              place(*outside_.begin()), first_reason_);
}

}  // namespace archcast::model
