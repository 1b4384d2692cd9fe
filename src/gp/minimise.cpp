#include "gp/minimise.hpp"

#include <boost/math/optimization/lbfgs.hpp>

namespace archcast::gp {

Vector minimise(const std::function<Loss(const Vector&)>& loss, const Vector& start, int most_steps, double tolerance) {
  namespace optimization = boost::math::optimization;
  using Point = std::vector<double>;

  // Each step starts where the last line search ended, so the latest result is kept.
  Point latest;
  Loss at_latest;
  auto objective = [&](const Point& point) -> const Loss& {
    if (point != latest) at_latest = loss(as_vector(latest = point));
    return at_latest;
  };
  // Boost's policies. Its own would differentiate the objective automatically.
  auto initialise = [](Point&) {};
  auto value = [](auto& function, const Point& point) { return function(point).value; };
  auto differentiate = [](auto& function, const Point& point, auto& /*value*/, double& result, Point& gradient) {
    result = function(point).value;
    gradient = as_values(function(point).gradient);
  };

  Point point = as_values(start);
  optimization::lbfgs<Point, double, decltype(objective), decltype(initialise), decltype(value),
                      decltype(differentiate), optimization::armijo_line_search_policy<double>>
  optimiser(decltype(objective)(objective), point, /*m=*/10, {}, {}, {}, {}, {});
  Vector best = start;
  double least = objective(point).value;
  for (int step = 0; step < most_steps; ++step) {
    optimiser.step();
    const double gain = least - objective(point).value;
    if (gain > 0) best = as_vector(point);
    if (!(gain >= tolerance)) break;
    least -= gain;
  }
  return best;
}

}  // namespace archcast::gp
