#include "space/variable.hpp"

#include <algorithm>
#include <cmath>

#include <array>
#include <bit>
#include "core/error.hpp"
#include "core/text.hpp"

namespace archcast::space {

Architecture Architecture::of(graph::GraphPtr graph) {
  const auto bytes = std::bit_cast<std::array<std::uint8_t, sizeof(std::uint64_t)>>(graph->fingerprint());
  return {{bytes.begin(), bytes.end()}, {}, std::move(graph)};
}

void NumberVariable::check(double value) const {
  if (integer && value != std::floor(value)) fail("{} {} is not a whole number", name, value);
  if (!(value >= least && value <= most)) fail("{} {} is not from {} to {}", name, value, least, most);
}

std::size_t nearest_in(const std::vector<double>& grid, double value) {
  return std::ranges::min_element(grid, {}, [&](double known) { return std::abs(known - value); }) - grid.begin();
}

bool names_resolution(std::string_view key) {
  std::string joined = replace_all(std::string(key), "_", "");
  if (joined.ends_with("px")) joined.resize(joined.size() - 2);
  if (position({"r", "res", "resolution", "resolutions"}, joined)) return true;
  for (const std::string_view what : {"image", "img", "im", "input", "crop", "test", "eval", "val"}) {
    const bool of_images = what != "test" && what != "eval" && what != "val";
    if (!joined.starts_with(what)) continue;
    const std::string rest = joined.substr(what.size());
    if (position({"res", "resolution"}, rest) ||
        (of_images && position({"size", "sz", "side", "dim", "shape", "hw"}, rest)))
      return true;
  }
  return false;
}

bool names_width(std::string_view key) {
  const std::string joined = replace_all(std::string(key), "_", "");
  return position({"w", "wid", "width", "wm"}, joined) || joined.starts_with("widthmul") || joined == "widthfactor";
}

Numbers draw_numbers(const Grids& grids, Rng& rng) {
  Numbers numbers;
  for (const auto& grid : grids) numbers.push_back(rng.pick(grid));
  return numbers;
}

}  // namespace archcast::space
