#pragma once

#include <map>
#include <optional>
#include "analysis/formula/evolution.hpp"
#include "cli/console.hpp"
#include "data/split.hpp"
#include "io/read_options.hpp"
#include "io/sources.hpp"

namespace archcast::cli {

enum class FormulaError : std::uint8_t { automatic, relative, absolute, classes };
inline constexpr std::array<std::string_view, 4> formula_error_names{"auto", "relative", "absolute", "classes"};

struct FormulaOptions {
  Path table;
  Path labels;  ///< If given, `table` is numbers separated by white space, with the count of columns first.
  std::string label;
  Strings inputs;                            ///< Empty for all that are numbers and vary.
  std::map<std::string, std::string> where;  ///< Keeps the rows that have these cells.
  io::ReadOptions read;
  FormulaError error = FormulaError::automatic;
  std::optional<double> at_most;  ///< Classifies rows by whether the label is within this budget.
  Strings operations;             ///< Empty for all.
  analysis::formula::EvolutionOptions evolution;
  Path out;
  Runner runner = console_runner();
};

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
