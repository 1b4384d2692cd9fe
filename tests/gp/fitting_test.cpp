#include "gp/fitting.hpp"

#include "eval/metrics.hpp"
#include "gp/chance_trees.hpp"
#include "gp/collapse.hpp"
#include "gp/warp_family.hpp"
#include "support/learning.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

const gp::FeatureBlocks one_block{{"x", 0, 4}};
const std::vector<double> long_tailed{10, 10, 10, 52, 60, 71, 80, 85, 88, 89, 90, 90.5, 91, 92, 92.2, 93, 93.1, 94};

TEST(Fitting, IsCalibratedRobustAndUnsureFarFromItsData) {
  gp::Samples train = sine_samples(350, 1);
  train.targets[0] += 50;
  const gp::LabelModel fitted = gp::fit_label(one_block, {}, train, {.inducing_points = 128}, {}).model;

  const gp::Samples test = sine_samples(2000, 3);
  const eval::Scores near = eval::score(
      eval::ScoredRows::of(gp::as_values(test.targets), fitted.predict(test.features)), data::Direction::maximize);
  EXPECT_LT(near.of(eval::Metric::mae), 0.06);
  EXPECT_NEAR(near.of(eval::Metric::coverage), 0.9, 0.06);
  EXPECT_GT(fitted.process.predict(sine_samples(100, 4, 8).features).deviation.mean(),
            5 * fitted.process.predict(test.features).deviation.mean());
}

TEST(Fitting, FurtherRowsHelpAndTheirOutliersDoNoHarm) {
  gp::LabelFit fitted = gp::fit_label(one_block, {}, sine_samples(60, 1), {}, {});
  const gp::Samples test = sine_samples(500, 3);
  const auto error = [&] {
    return eval::score(eval::ScoredRows::of(gp::as_values(test.targets), fitted.model.predict(test.features)),
                       data::Direction::maximize)
        .of(eval::Metric::mae);
  };
  const double before = error();
  gp::Samples more = sine_samples(1000, 2);
  more.targets.head(20).array() += 100;
  fitted.add(more, 1);
  EXPECT_LT(error(), 0.9 * before);
}

TEST(Fitting, CannotFlatterItselfByRepeats) {
  // The label is noise that belongs to each architecture, so its three repeats agree, and nothing else can be foreseen.
  Rng rng(0);
  gp::Samples distinct = sine_samples(40, 1);
  for (double& target : distinct.targets) target = rng.normal();
  gp::Samples repeated = gp::joined(gp::joined(distinct, distinct), distinct);
  for (double& target : repeated.targets) target += 0.01 * rng.normal();
  const gp::LabelModel fitted = gp::fit_label(one_block, {}, repeated, {.try_trees = true}, {}).model;

  const data::Estimates estimates = fitted.predict(sine_samples(500, 2).features);
  const auto covered = std::ranges::count_if(estimates, [&](const data::Estimate& one) {
    const double label = rng.normal();
    return label > one.low && label < one.high;
  });
  EXPECT_GT(covered, 0.8 * estimates.size());
}

TEST(Fitting, GivesTheSameModelOnAnyCountOfThreadsAndAfterSaving) {
  gp::Samples train = sine_samples(80, 1);
  for (Eigen::Index row = 0; row < train.size(); ++row) {
    if (train.features(row, 3) > 1 && row % 2 == 0) train.targets[row] = -100;
  }
  const auto fit = [&](int threads) {
    return gp::fit_label(one_block, {}, train, {.try_trees = true}, {.threads = threads}).model;
  };
  const gp::LabelModel model = fit(1);
  ASSERT_FALSE(model.collapse_trees.empty());
  const gp::FeatureMatrix queries = sine_samples(50, 2).features;
  const auto numbers = [&](const gp::LabelModel& one) {
    std::vector<double> all;
    for (const gp::Distribution& row : one.distributions(queries))
      all.insert(all.end(), {row.quantile(0.01), row.quantile(0.5), row.collapse_chance});
    return all;
  };
  EXPECT_EQ(numbers(fit(3)), numbers(model));
  EXPECT_EQ(numbers(gp::LabelModel::load(model.save())), numbers(model));

  io::TensorMap damaged = model.save();
  auto children = damaged.at("collapse_children").values<std::int32_t>();
  children.back() = 0;  // A tree that never ends.
  damaged["collapse_children"] = io::StoredTensor::of(children);
  EXPECT_THAT(error_of([&] { gp::LabelModel::load(damaged); }), testing::HasSubstr("do not fit"));
}

TEST(Warping, IsUndoneAndKeepsToTheLabelsBounds) {
  for (const data::Transform transform :
       {data::Transform::automatic, data::Transform::linear, data::Transform::log, data::Transform::rank}) {
    const gp::WarpFamily family(data::LabelSpec{.name = "accuracy", .transform = transform}.bounded_for(long_tailed),
                                long_tailed);
    const gp::Warp warp = family.warp(gp::Vector::Zero(family.size()));
    EXPECT_EQ(warp.to_label_units(1e6), 100);
    for (const double label : {5.0, 10.0, 55.0, 90.2, 97.0})
      EXPECT_NEAR(warp.to_label_units(warp.to_learned_scale(label)), label, 1e-9);
    EXPECT_TRUE(
        family.targets(gp::Vector::Zero(family.size())).isApprox(gp::as_vector(warp.to_learned_scale(long_tailed))));
  }
}

TEST(Warping, HasTheGradientOfItsFiniteDifferences) {
  const gp::WarpFamily family(data::LabelSpec(), long_tailed);
  const gp::Vector weights = gp::Vector::LinSpaced(std::ssize(long_tailed), -1, 3).cwiseAbs();
  const auto loss = [&](const gp::Vector& parameters) {
    return family.add_log_jacobian(parameters, {weights.dot(family.targets(parameters)), weights}, 12);
  };
  const gp::Vector here = gp::Vector::LinSpaced(family.size(), -0.4, 0.3);
  ASSERT_GT(here.size(), 1);
  for (Eigen::Index at = 0; at < here.size(); ++at) {
    const double rise = loss(here + (1e-6 * gp::Vector::Unit(here.size(), at))).value - loss(here).value;
    EXPECT_NEAR(rise / 1e-6, loss(here).gradient[at], 1e-3);
  }
}

TEST(Minimising, FindsTheBottomOfRosenbrocksValley) {
  const auto valley = [](const gp::Vector& at) -> gp::Loss {
    const double across = at[1] - (at[0] * at[0]);
    return {std::pow(1 - at[0], 2) + (10 * across * across),
            Eigen::Vector2d((-2 * (1 - at[0])) - (40 * at[0] * across), 20 * across)};
  };
  EXPECT_TRUE(gp::minimise(valley, Eigen::Vector2d(-1, 2), 200, 1e-14).isApprox(Eigen::Vector2d(1, 1), 1e-4));
}

TEST(Factorising, TriesAgainWithJitterButNotForEver) {
  const gp::Matrix singular = gp::Matrix::Ones(60, 60);
  EXPECT_TRUE(gp::gram(gp::upper_root(singular)).isApprox(singular, 1e-6));
  EXPECT_TRUE(gp::inverse_cholesky_upper(singular).allFinite());
  EXPECT_THROW(gp::inverse_cholesky_upper(gp::Matrix(singular - gp::Matrix::Identity(60, 60))), std::runtime_error);
}

TEST(Gaps, AreOnlyOnThePoorSideAndTooWideForChance) {
  const data::LabelSpec accuracy = data::default_label("accuracy");
  EXPECT_EQ(gp::find_gap(accuracy, {10, 10.5, 80, 81, 82, 83, 84, 85, 86}).value().edge, 10.5);
  EXPECT_FALSE(gp::find_gap(accuracy, {10, 10.5, 11, 12, 13, 14, 15, 16, 96}));
  EXPECT_FALSE(gp::find_gap(accuracy, {70, 80, 82, 84}));
  EXPECT_FALSE(gp::find_gap(accuracy, long_tailed));
  // A slip of units does not hide a time-out.
  EXPECT_EQ(gp::find_gap(data::default_label("latency_ms"), {0.02, 10, 12, 14, 17, 20, 24, 27, 30, 9999}).value().edge,
            9999);
}

TEST(ChanceTrees, FindARegionWhereThereIsOneAndNoneInScatteredEvents) {
  const gp::FeatureMatrix rows = sine_samples(200, 1).features;
  std::vector<bool> scattered;
  std::vector<bool> in_a_corner;
  for (Eigen::Index row = 0; row < rows.rows(); ++row) {
    scattered.push_back(row % 20 == 0);
    in_a_corner.push_back(rows(row, 0) > 0.5 && rows(row, 2) < -0.5);
  }
  const gp::ChanceTrees random = gp::fit_chance_trees(one_block, rows, scattered, 0, 0);
  EXPECT_FALSE(random.found_region);
  EXPECT_NEAR(random.accident_rate, 0.05, 0.015);

  const gp::FeatureMatrix queries{{1.5, 0, -1.5, 0}, {1.5, 0, 1.5, 0}, {-1.5, 0, -1.5, 0}};
  const gp::Vector chances = gp::fit_chance_trees(one_block, rows, in_a_corner, 0, 0).prone.predict(queries).mean;
  EXPECT_GT(chances[0], 0.9);
  EXPECT_LT(chances.tail(2).maxCoeff(), 0.05);
}

}  // namespace
}  // namespace archcast
