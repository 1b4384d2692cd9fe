#pragma once

#include <vector>

#include "gp/task_likeness.hpp"
#include "gp/transfer_inputs.hpp"
#include "model/regressors/registry.hpp"

namespace archcast::model {

/// A task that has no labels, from the known ones. An architecture's rank is a weighted mean of its ranks on those, and
/// its label is a weighted mean of what that rank is worth on each.
class NewTaskRegressor final : public Regressor {
 public:
  static constexpr const char* kind = "new_task";

  struct Parts {
    std::vector<RegressorPtr> sources;
    bool logarithm = false;   ///< The knots and the reach are of the label's logarithm.
    gp::SourceScaling ranks;  ///< Of the sources' predictions.
    gp::TaskLikeness order;   ///< Weighs the sources' ranks.
    gp::TaskLikeness level;   ///< Weighs their labels. Negative weights count as 0, so that the order stays.
    double reach = 0;         ///< From a prediction to either end of its 90% interval.
    double least = -gp::Warp::unbounded;
    double most = gp::Warp::unbounded;

    /// The sources' predictions [rows, sources] as the knots have them.
    gp::Matrix scaled(const gp::Matrix& predictions) const;
    /// For those, and the weights of one task: the predictions [rows] on that same scale.
    gp::Vector mix(const gp::Matrix& scaled, const gp::Vector& of_order, const gp::Vector& of_level) const;
  };

  explicit NewTaskRegressor(Parts parts) : parts_(std::move(parts)) {}

  /// If it knows descriptions, the batch must have a task's for each row.
  data::Estimates predict(Batch& batch) const override;
  /// That of the known tasks' orders. It leaves out the error of the level, which all rows share.
  gp::Matrix scaled_posterior_covariance(Batch& batch) const override;
  Json save(const RegressorWriter& writer) const override;
  static RegressorPtr load(const Json& settings, RegressorReader& reader);

  const Parts& parts() const { return parts_; }

 private:
  Parts parts_;
};

inline gp::Vector as_description(const TaskCode& code) {
  return Eigen::Map<const Eigen::VectorXf>(code.data(), std::ssize(code)).cast<double>();
}

}  // namespace archcast::model
