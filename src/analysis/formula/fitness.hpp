#pragma once

#include "analysis/formula/instructions.hpp"

/// How a program is scored, for every evaluator. This header is compiled for the GPU too.
// NOLINTBEGIN(modernize-avoid-c-arrays): std::array is not for device code
namespace archcast::analysis::formula {

inline constexpr int longest_program = 64;
inline constexpr int most_terms = 6;
inline constexpr int most_weights = most_terms + 1;

/// What a program leaves on the stack above the first 0 are its terms, the top six if there are more. Its prediction is
/// a constant plus a weighted sum of them, fitted by least squares.
struct Program {
  int size = 0;
  Instruction<float> instructions[longest_program];
};

ARCHCAST_PORTABLE int term_count(int depth) { return depth <= 2 ? 1 : (depth > most_terms ? most_terms : depth - 1); }

struct Fit {
  double error = INFINITY;            ///< The mean loss. Infinite if a term is not finite on some row.
  double weights[most_weights] = {};  ///< The constant, and then one for each term.
};

/// Rows, column by column. The error of a row is (prediction - target) * weight.
struct Rows {
  const float* variables;
  const float* targets;  ///< To classify: 1 or -1.
  const float* weights;
  std::int64_t stride;  ///< From one variable to the next.
  std::int64_t count;
  bool classify;
};

/// To classify, the loss is whether the sign is wrong, and a little for the distance, which breaks ties.
inline constexpr float tie_break = 0.01F;
ARCHCAST_PORTABLE double row_loss(double prediction, double target, bool classify) {
  const double gap = std::fabs(prediction - target);
  return classify ? ((prediction > 0) != (target > 0) ? 1 : 0) + (tie_break * (gap < 2 ? gap : 2)) : gap;
}

/// The weighted sums of products of 1, the terms and the target, which is last. The lower triangle is used.
struct Moments {
  double sums[most_weights + 1][most_weights + 1];
};

/// Cholesky's method. A term that those before it explain gets no weight. False if a sum is not finite.
ARCHCAST_PORTABLE bool solve(Moments& moments, int count, double* weights) {
  auto& a = moments.sums;
  for (int row = 0; row <= count; ++row) {
    const double before = a[row][row];
    if (!(before < 1e200)) return false;
    for (int column = 0; column <= row; ++column) {
      double sum = a[row][column];
      for (int k = 0; k < column; ++k) sum -= a[row][k] * a[column][k];
      if (column < row)
        a[row][column] = a[column][column] > 0 ? sum / a[column][column] : 0;
      else
        a[row][row] = sum > 1e-5 * before ? std::sqrt(sum) : 0;
    }
  }
  for (int row = count - 1; row >= 0; --row) {
    double sum = a[count][row];
    for (int k = row + 1; k < count; ++k) sum -= a[k][row] * weights[k];
    weights[row] = a[row][row] > 0 ? sum / a[row][row] : 0;
  }
  return true;
}

/// Sets `values` to 1, the terms and the target, each times the row's weight. Returns the number of weights to fit.
ARCHCAST_PORTABLE int weighted_terms(const Program& program, const Rows& rows, std::int64_t row, double* values) {
  float stack[longest_program + 1];
  const int depth = run(program.instructions, program.size, rows.variables + row, rows.stride, stack);
  const int terms = term_count(depth);
  values[0] = rows.weights[row];
  for (int term = 0; term < terms; ++term) values[1 + term] = values[0] * stack[depth - terms + term];
  values[1 + terms] = values[0] * rows.targets[row];
  return 1 + terms;
}

/// Adds every `step`-th row from `first` on. Returns the number of weights, or 0 if that is no row.
ARCHCAST_PORTABLE int add_moments(const Program& program, const Rows& rows, std::int64_t first, int step,
                                  Moments& moments) {
  int count = 0;
  double values[most_weights + 1];
  for (std::int64_t row = first; row < rows.count; row += step) {
    count = weighted_terms(program, rows, row, values);
    for (int i = 0; i <= count; ++i) {
      for (int j = 0; j <= i; ++j) moments.sums[i][j] += values[i] * values[j];
    }
  }
  return count;
}

/// Over the same rows.
ARCHCAST_PORTABLE double sum_losses(const Program& program, const Rows& rows, std::int64_t first, int step,
                                    const double* weights) {
  double sum = 0;
  double values[most_weights + 1];
  for (std::int64_t row = first; row < rows.count; row += step) {
    const int count = weighted_terms(program, rows, row, values);
    double prediction = 0;
    for (int i = 0; i < count; ++i) prediction += weights[i] * values[i];
    sum += row_loss(prediction, values[count], rows.classify);
  }
  return sum;
}

}  // namespace archcast::analysis::formula
// NOLINTEND(modernize-avoid-c-arrays)
