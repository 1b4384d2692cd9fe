#include "analysis/formula/samples.hpp"

namespace archcast::analysis::formula {

Samples Samples::select(std::span<const std::size_t> rows) const {
  const auto pick = [&](const std::vector<double>& column) {
    std::vector<double> picked;
    for (const std::size_t row : rows) picked.push_back(column[row]);
    return picked;
  };
  Samples result{{}, pick(targets), loss};
  for (const auto& column : variables) result.variables.push_back(pick(column));
  return result;
}

PackedRows Samples::packed() const {
  std::vector<double> weights;
  for (std::size_t row = 0; row < size(); ++row) weights.push_back(weight(row));
  return {variables, targets, weights, loss == Loss::classes};
}

double Samples::error(const std::vector<double>& predictions) const {
  double sum = 0;
  for (std::size_t row = 0; row < size(); ++row) {
    if (!std::isfinite(predictions[row])) return INFINITY;
    const bool wrong = (predictions[row] > 0) != (targets[row] > 0);
    sum += loss == Loss::classes ? (wrong ? 1 : 0) : std::abs(predictions[row] - targets[row]) * weight(row);
  }
  return sum / size();
}

}  // namespace archcast::analysis::formula
