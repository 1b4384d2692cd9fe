#pragma once

#include "data/split.hpp"
#include "jobs/formula.hpp"

namespace archcast {

/// The numbers that a formula is fitted to and judged on.
struct FormulaData {
  std::string label;
  Strings names;  ///< Of the variables, as identifiers.
  formula::Samples samples;
  Split split;  ///< Rows with equal inputs are in one part.
};

/// Warns of the columns that it leaves out, and throws a UserError for a bad cell or too few rows.
FormulaData read_formula_data(const FormulaOptions& options);

}  // namespace archcast
