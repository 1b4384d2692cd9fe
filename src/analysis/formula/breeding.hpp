#pragma once

#include <vector>

#include "analysis/formula/evaluator.hpp"
#include "core/random.hpp"

namespace archcast::analysis::formula {

/// Makes and changes programs. Each stays a list of whole expressions, so that no instruction in it is wasted.
class Breeder {
 public:
  /// `operations` are those that it may use. The expression_size() of what it makes is at most `most_size`.
  Breeder(const Rows& rows, int variables, const std::vector<Code>& operations, int most_size);

  Program random_program(Rng& rng) const;
  /// By crossover with `donor`, or by mutation.
  Program child(const Program& parent, const Program& donor, Rng& rng) const;

 private:
  using Piece = std::span<const Instruction<float>>;

  Program vary(const Program& parent, const Program& donor, Rng& rng) const;
  Instruction<float> leaf(Rng& rng) const;
  void grow(Program& program, int depth, Rng& rng) const;
  Program random_expression(int depth, Rng& rng) const;
  /// An operation on `piece`.
  Program wrapped(Piece piece, Rng& rng) const;
  Instruction<float> altered(Instruction<float> step, Rng& rng) const;
  bool fits(const Program& program) const;

  Rows rows_;
  int variables_;
  std::vector<Code> pool_;  ///< Each operation, as often as it should be drawn.
  int most_size_;
};

}  // namespace archcast::analysis::formula
