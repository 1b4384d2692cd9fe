#include "space/ofa/narrowing.hpp"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>
#include "core/error.hpp"
#include "space/settings.hpp"

namespace archcast::space::ofa {

Narrowing::Narrowing(const SpaceSpec& spec, Strings keys) : given_(spec.settings), standard_{spec.name} {
  keys.emplace_back("resolutions");
  check_keys(given_, keys, spec.name);
}

Choices Narrowing::positions_of(const std::string& key, const std::vector<double>& all) const {
  Choices positions;
  for (const double value : numbers_in(given_[key], key)) {
    const auto found = std::ranges::find(all, value);
    if (found == all.end()) fail("{} has {}, and {} takes only {}", key, value, standard_.name, fmt::join(all, ", "));
    positions.push_back(static_cast<std::int16_t>(found - all.begin()));
  }
  return positions;
}

Choices Narrowing::kept(const std::string& key, const std::vector<double>& all) {
  if (!given_.contains(key)) return op_range(0, static_cast<int>(all.size()));
  const Choices listed = positions_of(key, all);
  const std::set distinct(listed.begin(), listed.end());
  for (const std::int16_t at : distinct) {
    if (distinct.size() < all.size()) standard_.settings[key].push_back(all[at]);
  }
  return {distinct.begin(), distinct.end()};
}

Choices Narrowing::for_each_stage(const std::string& key, const std::vector<double>& all, std::size_t count) {
  if (!given_.contains(key)) return {};
  Choices positions = positions_of(key, all);
  if (positions.size() != count)
    fail("{} needs one value for each of the {} stages, and has {}", key, count, positions.size());
  for (const std::int16_t at : positions) standard_.settings[key].push_back(all[at]);
  return positions;
}

bool Narrowing::flag(const std::string& key) {
  const bool set = given_.contains(key) && flag_in(given_[key], key);
  if (set) standard_.settings[key] = true;
  return set;
}

NumberVariable Narrowing::resolution() {
  NumberVariable variable{
      .name = resolution_variable, .integer = true, .logarithmic = true, .least = 8, .most = 4096, .usual = 224};
  if (!given_.contains("resolutions")) {
    for (int side = 128; side <= 224; side += 4) variable.grid.push_back(side);
    return variable;
  }
  const std::vector<double> listed = numbers_in(given_["resolutions"], "resolutions");
  const std::set distinct(listed.begin(), listed.end());
  for (const double side : distinct) variable.check(side);
  variable.grid.assign(distinct.begin(), distinct.end());
  variable.least = variable.grid.front();
  variable.usual = variable.most = variable.grid.back();
  standard_.settings["resolutions"] = variable.grid;
  return variable;
}

}  // namespace archcast::space::ofa
