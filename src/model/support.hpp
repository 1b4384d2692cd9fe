#pragma once

// What an output has seen, and how its intervals grow beyond that.
//
// A Gaussian process widens its intervals only as fast as its kernel expects, and a smooth fit expects very little. So
// each output also keeps the range of a few plain quantities. A row beyond one of them is outside, and gets
//
//   u = sqrt(Σ (growth × distance beyond the range)²)
//
// added in quadrature to each side of its interval.

#include <optional>
#include <string>
#include <vector>

#include "core/json.hpp"
#include "data/estimate.hpp"
#include "data/label_spec.hpp"
#include "gp/distribution.hpp"
#include "model/batch.hpp"
#include "space/subspace.hpp"

namespace archcast::model {

/// The range of one quantity.
struct Range {
  enum class Of : std::uint8_t {
    number,      ///< A numeric variable. `column` is its structure feature.
    feature,     ///< Another structure feature, such as log MACs.
    choice,      ///< The one-hot structure feature of a choice that the rows leave out.
    empty_node,  ///< 1 if the node `column` is empty, and 0 if it is in use.
    task         ///< The entry `column` of the task's code.
  };
  Of of = Of::feature;
  std::int64_t column = 0;
  std::string name;          ///< What messages call it.
  bool logarithmic = false;  ///< The values here are logarithms of what the name says.
  double seen_least = 0;
  double seen_most = 0;
  /// The range with a margin, since further rows of the same kind go a little beyond those that were seen.
  double least = 0;
  double most = 0;
  double growth = 0;  ///< What a unit of distance adds to each side of an interval.

  int only_with_node = -1;  ///< Unless this is -1, the range does not apply to rows in which that node is empty.

  /// How far the value lies beyond the margin, or 0.
  double distance(double value) const { return std::max({0.0, least - value - tolerance, value - most - tolerance}); }
  /// Features are computed in float32.
  static constexpr double tolerance = 1e-5;
};
NLOHMANN_JSON_SERIALIZE_ENUM(Range::Of, {{Range::Of::number, "number"},
                                         {Range::Of::feature, "feature"},
                                         {Range::Of::choice, "choice"},
                                         {Range::Of::empty_node, "empty_node"},
                                         {Range::Of::task, "task"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Range, of, column, name, logarithmic, seen_least, seen_most, least,
                                                most, growth, only_with_node)

struct Support {
  std::vector<Range> ranges;
  std::vector<space::Choices> choices;  ///< Those seen at each position. Empty if they are not known.
  space::Grids numbers;                 ///< The values seen of each numeric variable. Empty if they are not known.
  bool logarithmic = false;             ///< The label is known to be positive, so its intervals grow by ratios.
  /// The label's bounds.
  double least = -gp::Warp::unbounded;
  double most = gp::Warp::unbounded;

  /// What that row of the batch adds to its distribution, if it lies outside.
  std::optional<gp::Drift> drift(Batch& batch, std::size_t row) const;
  /// Marks the rows of the batch that lie outside, and widens their intervals.
  void mark(Batch& batch, data::Estimates& estimates) const;
  /// Why the batch's first row lies outside, such as "it has resolution 128, and the rows had only 224". Blank if it
  /// does not.
  std::string explain(Batch& batch) const;
  /// Whether a value of a numeric variable lies inside.
  bool allows(const space::NumberVariable& variable, double value) const;
  /// Whether a task lies inside, by its code. An empty code does.
  bool allows(const TaskCode& task) const;
  /// Whether only one value of a numeric variable was seen.
  bool never_varied(const space::NumberVariable& variable) const;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Support, ranges, choices, numbers, logarithmic, least, most)
void from_json(const Json& json, Support& support);

}  // namespace archcast::model
