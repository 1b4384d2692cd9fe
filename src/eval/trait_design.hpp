#pragma once

#include <string>
#include <vector>

#include "gp/matrix.hpp"
#include "space/description.hpp"

namespace archcast::eval {

/// The columns of a regression on architectures' traits. Each level of a trait has a column, which counts how often an
/// architecture takes that level, less how often an average one would. A number is shared between its two nearest
/// levels, so that its effect is linear between them.
class TraitDesign {
 public:
  /// A trait that varies among the samples.
  struct Variable {
    std::size_t trait = 0;  ///< Its position among an architecture's traits.
    std::vector<space::Trait::Choice> choices;
    std::vector<double> knots;  ///< For a number, the values that stand for its levels, in rising order.
    gp::Vector frequencies;     ///< [levels], which add up to 1.
    Eigen::Index first_column = 0;

    Eigen::Index levels() const { return frequencies.size(); }
    std::string level_name(Eigen::Index level) const;
  };

  /// `samples` has the traits of each architecture.
  explicit TraitDesign(const std::vector<std::vector<space::Trait>>& samples);

  const std::vector<Variable>& variables() const { return variables_; }
  Eigen::Index columns() const { return columns_; }
  /// [columns]. A choice that no sample has counts as average, and a number beyond the levels as the nearest.
  gp::Vector row_of(const std::vector<space::Trait>& traits) const;

 private:
  std::vector<Variable> variables_;
  Eigen::Index columns_ = 0;
};

}  // namespace archcast::eval
