#include "data/stated_costs.hpp"

#include <algorithm>
#include <cmath>

#include "space/registry.hpp"

namespace archcast::data {
namespace {

struct Mismatch {
  std::size_t row, column;
  double own;  ///< What the space counts.
};

/// Tools count a few layers differently, and tables round. Widths and resolutions differ by far more.
bool agrees_in_some_unit(double stated, double own, bool may_be_flops) {
  for (const double unit : {1.0, 1e3, 1e6, 1e9}) {
    const double ratio = stated * unit / own;
    if (std::abs(ratio - 1) < 0.08 || (may_be_flops && std::abs((ratio / 2) - 1) < 0.08)) return true;
  }
  return false;
}

/// The first mismatch in a column where over a third of some 30 evenly spaced rows disagree.
std::optional<Mismatch> find_mismatch(const Frame& table, const std::vector<Subject>& subjects,
                                      const space::Space& space) {
  for (std::size_t column = 0; column < table.keys().size() && space.has_layers(); ++column) {
    const auto has_word = [&](const Strings& known) {
      return std::ranges::any_of(split(table.keys()[column], '_'),
                                 [&](auto word) { return position(known, word).has_value(); });
    };
    const bool flops = has_word({"flops", "mflops", "gflops"});
    const bool work = flops || has_word({"macs", "mmacs", "gmacs", "madds"});
    if (!(work || has_word({"params", "parameters", "mparams"})) || has_word({"ignored", "per", "mb"})) continue;

    constexpr std::size_t rows_checked = 30;
    std::vector<Mismatch> mismatches;
    std::size_t stated = 0;
    for (std::size_t row = 0; row < table.rows(); row += 1 + (table.rows() / rows_checked)) {
      const double value = parse_number(table.text(row, column)).value_or(0);
      if (value <= 0) continue;
      const graph::Costs costs = space.build_graph(subjects[row].architecture).layer_costs();
      const double own = work ? costs.macs : costs.parameters;
      ++stated;
      if (!agrees_in_some_unit(value, own, flops)) mismatches.push_back({row, column, own});
    }
    if (3 * mismatches.size() > stated) return mismatches.front();
  }
  return std::nullopt;
}

}  // namespace

space::SpaceSpec space_by_costs(const Frame& table, const std::vector<Subject>& subjects, const space::Space& space) {
  if (!find_mismatch(table, subjects, space)) return space.spec();
  for (const space::SpaceSpec& other : space::other_widths(space.spec())) {
    if (!find_mismatch(table, subjects, *space::make_space(other))) return other;
  }
  return space.spec();
}

void check_stated_costs(const Frame& table, const std::vector<Subject>& subjects, const space::Space& space,
                        const Runner& runner) {
  const std::string named = table.empty() ? "" : table.text(0, table.find("space"));
  if (std::ranges::count(space::other_widths(space.spec()), named, &space::SpaceSpec::name) > 0)
    return runner.warn("{}: it was measured in the space {}, and is read as {}", table.place(0, table.find("space")),
                       named, space.name());
  const auto mismatch = find_mismatch(table, subjects, space);
  if (!mismatch) return;
  const space::SpaceSpec fitting = space_by_costs(table, subjects, space);
  runner.warn("{}: it says {}, but in {} that architecture has {:.0f}; {}",
              table.place(mismatch->row, mismatch->column), table.text(mismatch->row, mismatch->column), space.name(),
              mismatch->own,
              fitting != space.spec()
                  ? fmt::format("the column fits the space {}, so costs and limits here will be wrong", fitting.name)
                  : "if its width or resolution is another, costs and limits here will be wrong");
}

}  // namespace archcast::data
