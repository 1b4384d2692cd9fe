#pragma once

#include "cli/commands/formula.hpp"
#include "data/split.hpp"

namespace archcast::cli {

/// The numbers that a formula is fitted to and judged on.
struct FormulaData {
  std::string label;
  Strings names;  ///< Of the variables, as identifiers.
  analysis::formula::Samples samples;
  data::Split split;  ///< Rows with equal inputs are in one part.
};

/// Warns of the columns that it leaves out, and throws a UserError for a bad cell or too few rows.
FormulaData read_formula_data(const FormulaOptions& options);

}  // namespace archcast::cli
