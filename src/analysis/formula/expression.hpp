#pragma once

#include "analysis/formula/samples.hpp"

namespace archcast::analysis::formula {

/// A stack program that leaves one value, with its weights written out. It is run in float64, as its source is.
using Expression = std::vector<Instruction<double>>;

inline constexpr std::array<std::string_view, code_count> code_names{"nop", "variable", "constant",
#define X(name, operands, result) #name,
                                                                     ARCHCAST_OPERATIONS(X)
#undef X
};

/// Where the sub-expression starts whose last instruction is the one before `end`.
template <typename Number>
int start_of(const Instruction<Number>* instructions, int end) {
  for (int wanted = 1; wanted > 0;) wanted += operands(instructions[--end].code) - 1;
  return end;
}

/// `program` is whole expressions, one after another.
Expression to_expression(const Program& program, const Fit& fit);
/// That expression's size, before it is simplified.
int expression_size(const Program& program);

std::vector<double> evaluate(const Expression& expression, const Samples& samples);

/// Folds constants, and drops what has no effect on finite values.
Expression simplify(const Expression& expression);

/// Fits all constants by Levenberg-Marquardt, rounds each as far as that costs next to nothing, and simplifies.
Expression polish(Expression expression, const Samples& samples);

}  // namespace archcast::analysis::formula
