#include "gp/task_likeness.hpp"

#include "support/support.hpp"

namespace archcast {
namespace {

/// Twenty tasks. The first number turns their responses from one pattern to another, and the second means nothing.
struct TurningTasks {
  Rng rng{0};
  gp::Matrix patterns = gp::Matrix::NullaryExpr(200, 2, [&] { return rng.normal(); });
  gp::Matrix descriptions = gp::Matrix::NullaryExpr(20, 2, [&] { return rng.uniform(); });
  gp::Matrix responses = gp::Matrix::NullaryExpr(200, 20, [&](Eigen::Index row, Eigen::Index task) {
    return response_at(descriptions(task, 0))[row] + (0.2 * rng.normal());
  });

  gp::Vector response_at(double number) const { return patterns * gp::Vector{{number, 1 - number}}; }
};

TEST(TaskLikeness, FollowsTheNumberThatMatters) {
  const TurningTasks tasks;
  const auto likeness = gp::TaskLikeness::fit(tasks.descriptions, tasks.responses);
  EXPECT_GT(likeness.scales[0], 3 * likeness.scales[1]);
  const gp::Vector weights = likeness.weights(gp::Vector{{0.85, 0.5}});
  EXPECT_NEAR(weights.sum(), 1, 1e-9);
  EXPECT_LT(gp::variance_of((tasks.responses * weights) - tasks.response_at(0.85)), 0.02);  // The mean's is 0.25.
  EXPECT_EQ(likeness.weights(gp::Vector{{50, 0.5}}),
            likeness.weights(gp::Vector{{tasks.descriptions.col(0).maxCoeff(), 0.5}}));
}

TEST(TaskLikeness, HasEvenWeightsIfTheNumbersMeanNothing) {
  TurningTasks tasks;
  const gp::Matrix unrelated = gp::Matrix::NullaryExpr(200, 20, [&] { return tasks.rng.normal(); });
  const gp::Vector weights = gp::TaskLikeness::fit(tasks.descriptions, unrelated).weights(gp::Vector{{0.85, 0.5}});
  EXPECT_LT((weights.array() - 0.05).abs().maxCoeff(), 0.03);
}

TEST(TaskLikeness, PredictsAKnownTaskFromTheOthersAlone) {
  const TurningTasks tasks;
  const auto likeness = gp::TaskLikeness::fit(tasks.descriptions, tasks.responses);
  double of_likeness = 0;
  double of_mean = 0;
  for (Eigen::Index task = 0; task < tasks.responses.cols(); ++task) {
    const gp::Vector weights = likeness.weights_without(task);
    EXPECT_EQ(weights[task], 0);
    const gp::Vector truth = tasks.response_at(tasks.descriptions(task, 0));
    of_likeness += gp::variance_of((tasks.responses * weights) - truth);
    of_mean += gp::variance_of(tasks.responses.rowwise().mean() - truth);
  }
  EXPECT_LT(of_likeness, 0.2 * of_mean);
}

}  // namespace
}  // namespace archcast
