#include "space/variable.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"

namespace archcast::space {

void NumberVariable::check(double value) const {
  if (integer && value != std::floor(value)) fail("{} {} is not a whole number", name, value);
  if (!(value >= least && value <= most)) fail("{} {} is not from {} to {}", name, value, least, most);
}

std::size_t nearest_in(const std::vector<double>& grid, double value) {
  return std::ranges::min_element(grid, {}, [&](double known) { return std::abs(known - value); }) - grid.begin();
}

Numbers draw_numbers(const Grids& grids, Rng& rng) {
  Numbers numbers;
  for (const auto& grid : grids) numbers.push_back(rng.pick(grid));
  return numbers;
}

}  // namespace archcast::space
