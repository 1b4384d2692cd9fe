// How a space of columns keeps to its constraints. Samples are drawn until one meets them all, if that is likely
// enough. Any other point is mended by min-conflicts (Minton et al., 1992): a variable of a broken constraint takes the
// value that breaks the fewest.
#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "space/columns/column_space.hpp"

namespace archcast::space {

std::vector<double> ColumnSpace::values_of(const Architecture& point) const {
  std::vector<double> values(columns().size(), unmeasured);
  for (std::size_t variable = 0; variable < values.size(); ++variable) {
    if (const int choice = point.choices[variable]; choice != empty_node)
      values[variable] =
          columns()[variable].range ? point.numbers[number_of_[variable]] : constraints_.value_of(variable, choice);
  }
  return values;
}

std::vector<const Constraint*> ColumnSpace::broken_by(const Architecture& point) const {
  std::vector<const Constraint*> broken;
  if (constraints_.all().empty()) return broken;
  const std::vector<double> values = values_of(point);
  for (const Constraint& constraint : constraints_.all()) {
    if (!constraint.holds(values)) broken.push_back(&constraint);
  }
  return broken;
}

std::vector<ColumnSpace::Setting> ColumnSpace::alternatives(const Architecture& point, std::size_t variable,
                                                            Rng& rng) const {
  constexpr int near = 8;
  constexpr int most = 64;
  const ColumnVariable& column = columns()[variable];
  std::vector<Setting> settings;
  if (!column.range) {
    for (const std::int16_t choice : op_range(0, column.levels()))
      settings.push_back({choice, constraints_.value_of(variable, choice)});
    rng.shuffle(settings);
    settings.resize(std::min<std::size_t>(settings.size(), most));
    return settings;
  }
  // The nearest come first, so that a point by the edge of what is allowed stays there.
  const std::vector<double>& grid = column.range->grid;
  const auto own = static_cast<long>(nearest_in(grid, point.numbers[number_of_[variable]]));
  const int side = rng.uniform() < 0.5 ? 1 : -1;
  for (int tried = 0; tried < most; ++tried) {
    const long step = (1L + (tried / 2)) * (tried % 2 == 0 ? side : -side);
    const double number = tried < 2 * near ? grid[std::clamp(own + step, 0L, std::ssize(grid) - 1)] : rng.pick(grid);
    settings.push_back({column.bin_of(number), number});
  }
  return settings;
}

void ColumnSpace::relieve(Architecture& point, const Constraint& broken, Rng& rng) const {
  std::vector<double> values = values_of(point);
  const auto conflicts = [&](std::size_t variable) {
    return std::ranges::count_if(constraints_.naming(variable),
                                 [&](std::size_t at) { return !constraints_.all()[at].holds(values); });
  };
  const auto set = [&](std::size_t variable, const Setting& setting) {
    point.choices[variable] = setting.choice;
    if (columns()[variable].range) point.numbers[number_of_[variable]] = setting.value;
  };

  // A variable that few constraints name is the least likely to break another.
  std::vector<std::size_t> variables = broken.variables;
  rng.shuffle(variables);
  std::ranges::stable_sort(variables, {}, [&](std::size_t variable) { return constraints_.naming(variable).size(); });
  for (const std::size_t variable : variables) {
    const double own = values[variable];
    auto fewest = conflicts(variable);
    std::optional<Setting> best;
    for (const Setting& setting : alternatives(point, variable, rng)) {
      values[variable] = setting.value;
      if (const auto count = conflicts(variable); count < fewest) std::tie(fewest, best) = std::pair(count, setting);
      if (fewest == 0) break;
    }
    if (best) return set(variable, *best);
    values[variable] = own;
  }
  const std::size_t variable = rng.pick(variables);
  set(variable, rng.pick(alternatives(point, variable, rng)));
}

std::optional<Architecture> ColumnSpace::repair(Architecture point, Rng& rng) const {
  for (std::size_t steps = 50 + (2 * constraints_.all().size()); steps > 0; --steps) {
    point = with_conditions_met(std::move(point), rng);
    const std::vector<const Constraint*> broken = broken_by(point);
    if (broken.empty()) return point;
    relieve(point, *rng.pick(broken), rng);
  }
  return std::nullopt;
}

Architecture ColumnSpace::sample(Rng& rng) const {
  constexpr int most_draws = 1000;
  constexpr int most_repairs = 20;
  for (int draw = 0; draw < (is_often_met_ ? most_draws : most_repairs); ++draw) {
    Architecture point = with_conditions_met(Space::sample(rng), rng);
    if (broken_by(point).empty()) return point;
    if (is_often_met_) continue;
    if (auto mended = ColumnSpace::repair(std::move(point), rng)) return *std::move(mended);
  }
  return example_;
}

void ColumnSpace::find_example() {
  if (constraints_.all().empty()) return;
  constexpr int draws = 400;
  constexpr int often = 4;
  constexpr int repairs = 100;
  Rng rng(0);
  std::map<std::string, int> breaches;
  int met = 0;
  for (int draw = 0; draw < draws; ++draw) {
    Architecture point = with_conditions_met(Space::sample(rng), rng);
    const std::vector<const Constraint*> broken = broken_by(point);
    for (const Constraint* constraint : broken) ++breaches[constraint->text];
    if (broken.empty()) std::tie(met, example_) = std::pair(met + 1, std::move(point));
  }
  is_often_met_ = met >= often;
  for (int draw = 0; draw < repairs && example_.choices.empty(); ++draw)
    example_ = ColumnSpace::repair(Space::sample(rng), rng).value_or(Architecture());
  if (!example_.choices.empty()) return;
  const auto hardest = std::ranges::max_element(breaches, {}, [](const auto& entry) { return entry.second; });
  fail("no point was found that meets all of require; {} is broken most often", excerpt(hardest->first));
}

}  // namespace archcast::space
