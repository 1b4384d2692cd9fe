#include "analysis/regressors.hpp"

#include <svm.h>
#include <xgboost/c_api.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "gp/ridge.hpp"

namespace archcast::analysis {
namespace {

template <typename Predict>
std::vector<double> for_each_query(const Regression& data, const Predict& predict) {
  std::vector<double> predictions;
  for (std::size_t row = 0; row < data.query_count(); ++row) predictions.push_back(predict(data.query(row)));
  return predictions;
}

void check_xgboost(int status) {
  if (status != 0) throw std::runtime_error(std::string("XGBoost: ") + XGBGetLastError());
}

using Handle = std::unique_ptr<void, int (*)(void*)>;

Handle xgboost_matrix(const std::vector<double>& values, std::size_t columns) {
  DMatrixHandle matrix = nullptr;
  check_xgboost(XGDMatrixCreateFromMat_omp(std::vector<float>(values.begin(), values.end()).data(),
                                           values.size() / columns, columns, NAN, &matrix, 1));
  return {matrix, XGDMatrixFree};
}

std::vector<svm_node> svm_row(Values values) {
  std::vector<svm_node> nodes;
  // With the zeros in, every row has the same columns, and the sparse products never mispredict a branch.
  for (const double value : values) nodes.push_back({static_cast<int>(nodes.size() + 1), value});
  nodes.push_back({-1, 0});
  return nodes;
}

}  // namespace

void scale_robustly(Regression& data) {
  auto& [columns, inputs, targets, queries, seed] = data;
  for (std::size_t column = 0; column < columns; ++column) {
    std::vector<double> values;
    for (std::size_t row = 0; row < data.rows(); ++row) values.push_back(data.input(row)[column]);
    const double centre = quantile(values, 0.5);
    const double range = quantile(values, 0.75) - quantile(values, 0.25);
    for (auto* matrix : {&inputs, &queries}) {
      for (std::size_t at = column; at < matrix->size(); at += columns)
        (*matrix)[at] = ((*matrix)[at] - centre) / (range > 0 ? range : 1);
    }
  }
}

std::vector<double> predict_by_xgboost(const Regression& data) {
  check_xgboost(XGBSetGlobalConfig(R"({"verbosity": 0, "nthread": 1})"));
  const Handle train = xgboost_matrix(data.inputs, data.columns);
  check_xgboost(XGDMatrixSetFloatInfo(
      train.get(), "label", std::vector<float>(data.targets.begin(), data.targets.end()).data(), data.rows()));
  DMatrixHandle cached = train.get();
  BoosterHandle created = nullptr;
  check_xgboost(XGBoosterCreate(&cached, 1, &created));
  const Handle booster(created, XGBoosterFree);
  check_xgboost(XGBoosterSetParam(created, "nthread", "1"));
  for (int round = 0; round < 100; ++round) check_xgboost(XGBoosterUpdateOneIter(created, round, train.get()));

  const bst_ulong* shape = nullptr;
  bst_ulong dimensions = 0;
  const float* values = nullptr;
  constexpr const char* request =
      R"({"type": 0, "training": false, "iteration_begin": 0, "iteration_end": 0, "strict_shape": false})";
  check_xgboost(XGBoosterPredictFromDMatrix(created, xgboost_matrix(data.queries, data.columns).get(), request, &shape,
                                            &dimensions, &values));
  return {values, values + data.query_count()};
}

std::vector<double> predict_by_least_squares(const Regression& data) {
  const gp::Ridge line = gp::RidgeDesign(data.inputs, data.rows()).fit(data.targets, 1e-8);
  return for_each_query(data, [&](Values query) { return line.predict(query); });
}

std::vector<double> predict_by_neighbours(const Regression& data) {
  std::vector<double> by_column;  // so that the loop over rows runs on vectors
  for (std::size_t at = 0; at < data.inputs.size(); ++at)
    by_column.push_back(data.input(at % data.rows())[at / data.rows()]);
  return for_each_query(data, [&](Values query) {
    std::vector<double> squares(data.rows());
    for (std::size_t column = 0; column < data.columns; ++column) {
      const double* values = &by_column[column * data.rows()];
      const double own = query[column];
      for (std::size_t row = 0; row < squares.size(); ++row) squares[row] += (values[row] - own) * (values[row] - own);
    }
    double sum = 0;
    double total = 0;
    for (std::size_t count = 0; count < std::min<std::size_t>(3, data.rows()); ++count) {
      const auto nearest = std::ranges::min_element(squares);
      const double weight = 1 / std::sqrt(std::exchange(*nearest, INFINITY) + 1e-200);
      sum += weight * data.targets[nearest - squares.begin()];
      total += weight;
    }
    return sum / total;
  });
}

std::vector<double> predict_by_svr(const Regression& data) {
  static std::once_flag silenced;
  std::call_once(silenced, [] { svm_set_print_string_function([](const char*) {}); });
  std::vector<std::vector<svm_node>> rows(data.rows());
  std::vector<svm_node*> starts;
  for (std::size_t row = 0; row < data.rows(); ++row) starts.push_back((rows[row] = svm_row(data.input(row))).data());
  std::vector<double> targets = data.targets;
  const svm_problem problem{static_cast<int>(data.rows()), targets.data(), starts.data()};
  const double variance =
      (std::inner_product(data.inputs.begin(), data.inputs.end(), data.inputs.begin(), 0.0) / data.inputs.size()) -
      std::pow(mean(data.inputs), 2);
  const svm_parameter settings{.svm_type = EPSILON_SVR,
                               .kernel_type = RBF,
                               .gamma = variance > 0 ? 1 / (data.columns * variance) : 1,
                               .cache_size = 200,
                               .eps = 1e-3,
                               .C = 1,
                               .p = 0.1,
                               .shrinking = 1};
  const std::unique_ptr<svm_model, void (*)(svm_model*)> model(
      svm_train(&problem, &settings), [](svm_model* done) { svm_free_and_destroy_model(&done); });
  return for_each_query(data, [&](Values query) { return svm_predict(model.get(), svm_row(query).data()); });
}

}  // namespace archcast::analysis
