#include "model/operators/precisions.hpp"

#include <cmath>
#include <map>
#include "core/statistics.hpp"
#include "model/regressors/operator_regressor.hpp"

namespace archcast::model {

namespace {

bool is_of_precision(gp::RateKey key) { return gp::group_of(key) == precision_weight_group(); }

/// Whether only a network that is not in float32 has operators of this class.
bool comes_with_other_precisions(std::size_t seen_class) {
  const auto kind = static_cast<graph::Kind>(seen_class / SeenOperators::precisions);
  return seen_class % SeenOperators::precisions != 0 || kind == graph::Kind::quantize ||
         kind == graph::Kind::dequantize || kind == graph::Kind::cast;
}

}  // namespace

void borrow_precisions(Output& output, const std::vector<const Output*>& others) {
  const OperatorRegressor* own = as_operator_regressor(output.regressor);
  if (own == nullptr) return;
  OperatorRegressor::Parts parts = own->parts();
  std::map<gp::RateKey, std::vector<double>> lent;
  for (const Output* other : others) {
    const OperatorRegressor::Parts& theirs = as_operator_regressor(other->regressor)->parts();
    for (std::size_t at = 0; at < theirs.rates.keys().size(); ++at) {
      const gp::RateKey key = theirs.rates.keys()[at];
      if (is_of_precision(key) && !std::ranges::binary_search(parts.rates.keys(), key))
        lent[key].push_back(theirs.rates.weights()[at]);
    }
    for (std::size_t at = 0; at < SeenOperators::classes; ++at) {
      if (comes_with_other_precisions(at) && own->parts().seen.largest[at] == 0)
        parts.seen.largest[at] = std::max(parts.seen.largest[at], theirs.seen.largest[at]);
    }
  }
  if (lent.empty()) return;
  std::map<gp::RateKey, double> means;
  double squares = 0;
  double freedom = 0;
  for (const auto& [key, weights] : lent) {
    means[key] = mean(weights);
    for (const double weight : weights) squares += std::pow(weight - means[key], 2);
    freedom += static_cast<double>(weights.size() - 1);
  }
  std::vector<double> deviations = parts.rates.group_deviations();
  deviations[precision_weight_group()] =
      std::hypot(deviations[precision_weight_group()], std::sqrt(squares / std::max(freedom, 1.0)));
  parts.rates = parts.rates.with_weights(means, std::move(deviations));
  output.regressor = std::make_shared<OperatorRegressor>(std::move(parts));
}

}  // namespace archcast::model
