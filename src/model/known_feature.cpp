#include "model/known_feature.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/statistics.hpp"

namespace archcast::model {

KnownFeature KnownFeature::fit(std::string name, const std::vector<double>& values) {
  constexpr int pieces = 8;
  KnownFeature feature{std::move(name)};
  for (int knot = 0; knot <= pieces; ++knot) feature.knots.push_back(quantile(values, 1.0 * knot / pieces));
  feature.knots.erase(std::ranges::unique(feature.knots).begin(), feature.knots.end());
  if (feature.knots.size() < 2)
    fail("the feature {} is {} in every row that is learned from; take it out of data.features", feature.name,
         values.front());
  return feature;
}

double KnownFeature::scaled(const space::Architecture& architecture) const {
  if (!architecture.known || !architecture.known->contains(name))
    fail("this model needs the feature {} of each architecture, so they must come from a table with that column", name);
  const double value = architecture.known->at(name);
  double pieces_below = 0;
  for (std::size_t knot = 1; knot < knots.size(); ++knot)
    pieces_below += std::clamp((value - knots[knot - 1]) / (knots[knot] - knots[knot - 1]), 0.0, 1.0);
  const double beyond = (value - std::clamp(value, knots.front(), knots.back())) / (knots.back() - knots.front());
  return (pieces_below / (knots.size() - 1)) + (tail_weight * std::asinh(beyond));
}

}  // namespace archcast::model
