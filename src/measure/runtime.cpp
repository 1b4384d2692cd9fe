#include "measure/runtime.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/runner.hpp"

namespace archcast::measure {

Work Runtime::prepare(const graph::Layer& /*layer*/) { fail("{} cannot run single layers", machine().library); }

double Runtime::time(const Work& work) {
  const auto milliseconds = [&] {
    const Stopwatch clock;
    work();
    return 1000 * clock.seconds();
  };
  milliseconds();
  const double guess = milliseconds();
  std::vector<double> times(static_cast<int>(std::clamp(5 / guess, 1.0, 25.0)));
  std::ranges::generate(times, milliseconds);
  return quantile(times, 0.5);
}

}  // namespace archcast::measure
