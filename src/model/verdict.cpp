#include "model/verdict.hpp"

#include <algorithm>
#include <cmath>

namespace archcast::model {

bool is_like_a_constant(Values measured, Values predicted) {
  if (measured.size() < fewest_rows_to_judge) return false;
  const double median = quantile({measured.begin(), measured.end()}, 0.5);
  std::vector<double> spreads;
  for (const double value : measured) spreads.push_back(std::abs(value - median));

  // Errors are capped, so that a few failed runs among the rows cannot decide.
  const double usual = quantile(spreads, 0.8);
  const double cap = usual > 0 ? usual : std::ranges::max(spreads);
  double of_model = 0;
  double of_constant = 0;
  for (std::size_t row = 0; row < measured.size(); ++row) {
    of_model += std::min(std::abs(measured[row] - predicted[row]), cap);
    of_constant += std::min(spreads[row], cap);
  }
  return of_model > 0.85 * of_constant && !(pearson(measured, predicted) > 0.6);
}

}  // namespace archcast::model
