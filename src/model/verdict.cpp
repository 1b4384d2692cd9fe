#include "model/verdict.hpp"

#include <algorithm>
#include <cmath>

#include "gp/robust_regression.hpp"

namespace archcast::model {

bool is_like_a_constant(Values measured, Values predicted) {
  if (measured.size() < fewest_rows_to_judge) return false;
  const double median = quantile({measured.begin(), measured.end()}, 0.5);
  std::vector<double> spreads;
  for (const double value : measured) spreads.push_back(std::abs(value - median));

  // Errors are capped, so that a few failed runs among the rows cannot decide.
  const double usual = quantile(spreads, 0.8);
  const double cap = usual > 0 ? usual : std::ranges::max(spreads);
  gp::Vector of_model(measured.size());
  gp::Vector of_constant(measured.size());
  for (std::size_t row = 0; row < measured.size(); ++row) {
    of_model[row] = std::min(std::abs(measured[row] - predicted[row]), cap);
    of_constant[row] = std::min(spreads[row], cap);
  }
  // Many rows can show a small gain beyond doubt.
  constexpr double standard_errors = 3;
  return of_model.sum() > 0.85 * of_constant.sum() && !(pearson(measured, predicted) > 0.6) &&
         !gp::clearly_smaller(of_model, of_constant, standard_errors);
}

}  // namespace archcast::model
