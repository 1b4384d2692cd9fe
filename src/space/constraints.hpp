#pragma once

#include <span>
#include <vector>

#include "space/column_variable.hpp"
#include "space/expression.hpp"

namespace archcast::space {

/// One line of a space's `require`.
struct Constraint {
  std::string text;
  Expression condition;
  std::vector<std::size_t> variables;  ///< Those that it names.

  /// `values` has Constraints::value_of() each variable, and NaN for a blank. It holds if it names a blank one.
  bool holds(std::span<const double> values) const;
};

/// The constraints between the variables of a space of columns.
class Constraints {
 public:
  /// A name such as `heads`, where there are only `heads_0`, `heads_1` and so on, gives a constraint for each of those.
  /// Throws a UserError that names the line of a mistake.
  Constraints(const Strings& lines, const std::vector<ColumnVariable>& variables);

  const std::vector<Constraint>& all() const { return all_; }
  /// The positions of those that name the variable.
  const std::vector<std::size_t>& naming(std::size_t variable) const { return naming_[variable]; }
  double value_of(std::size_t variable, int choice) const { return choice_values_[variable][choice]; }

 private:
  /// The constraint for the members of families that have this index. It says whether there may be more.
  bool add(const std::string& line, const std::vector<ColumnVariable>& variables, int index);

  std::vector<Constraint> all_;
  std::vector<std::vector<std::size_t>> naming_;
  std::vector<std::vector<double>> choice_values_;
  std::map<std::string, double> codes_;  ///< The number that stands for each choice that is text.
};

}  // namespace archcast::space
