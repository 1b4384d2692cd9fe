#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "eval/metrics.hpp"
#include "eval/regression.hpp"

/// Classical regressors with scikit-learn's and XGBoost's usual settings. Each fits on one thread, and returns its
/// predictions for the queries.
namespace archcast::analysis {

using eval::Regression;

/// By the inputs' median and interquartile range. The queries have no say in those.
void scale_robustly(Regression& data);

std::vector<double> predict_by_xgboost(const Regression& data);
/// 175 fully grown trees, which try one random threshold for each column.
std::vector<double> predict_by_extra_trees(const Regression& data);
/// Fully grown, by absolute error.
std::vector<double> predict_by_decision_tree(const Regression& data);
std::vector<double> predict_by_least_squares(const Regression& data);
/// The nearest three, weighted by the inverse of their distance.
std::vector<double> predict_by_neighbours(const Regression& data);
/// LIBSVM's ε-SVR with an RBF kernel, C = 1, ε = 0.1, and γ from the inputs' variance.
std::vector<double> predict_by_svr(const Regression& data);

}  // namespace archcast::analysis
