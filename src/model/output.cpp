#include "model/output.hpp"

#include "core/error.hpp"
#include "core/text.hpp"

namespace archcast::model {

data::Estimates Output::predict(Batch& rows) const {
  if (regressor->reads_graphs()) rows.space().prepare_graphs(rows.architectures(), rows.runner());
  data::Estimates estimates = regressor->predict(rows);
  if (rows.input() == Input::architectures) support->mark(rows, estimates);
  return estimates;
}

gp::Distributions Output::distributions(Batch& rows) const {
  gp::Distributions result = regressor->distributions(rows);
  for (std::size_t row = 0; row < result.size() && rows.input() == Input::architectures; ++row)
    result[row].drift = support->drift(rows, row).value_or(gp::Drift());
  return result;
}

std::string Output::explain_outside(Batch& rows) const {
  const std::string reason = support->explain(rows);
  return reason.empty() ? regressor->explain_outside(rows) : reason;
}

std::string Output::title() const { return context.empty() ? label : fmt::format("{} on {}", label, excerpt(context)); }

std::string Output::quality_warning() const {
  if (verdict == Verdict::useful) return {};
  if (verdict == Verdict::no_better_than_baselines)
    return fmt::format("the model of {} is no better than its baselines on held-out rows; more labels may help",
                       title());
  return fmt::format(
      "the model of {} has learned nothing: on held-out rows it is no better than a constant, so do not rely on "
      "it. Check the labels, or add more",
      title());
}

}  // namespace archcast::model
