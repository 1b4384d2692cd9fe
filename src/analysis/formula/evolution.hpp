#pragma once

#include <functional>

#include "analysis/formula/expression.hpp"
#include "core/runner.hpp"

namespace archcast::analysis::formula {

struct EvolutionOptions {
  int population = 16384;
  int most_size = 32;  ///< Of an expression, with its weights.
  std::vector<Code> operations;
  int generations = 0;  ///< 0 for as many as one core can be expected to run in `seconds`.
  double seconds = 60;  ///< It stops by then in any case.
  Runner runner;
  std::uint64_t seed = 0;
};

struct Evolved {
  std::vector<Expression> expressions;  ///< The best on the training rows for each size, polished.
  int generations = 0;
  bool out_of_time = false;  ///< The clock stopped it, so another run may get further or less far.
};

/// The rows of `train` must be in random order.
Evolved evolve(const Samples& train, const EvolutionOptions& options,
               const std::function<std::unique_ptr<Evaluator>(const PackedRows&)>& make_evaluator);

struct FrontEntry {
  Expression expression;
  double valid_error = 0;
};

/// By size, each with less error on `valid` than all smaller ones.
std::vector<FrontEntry> choose_front(std::vector<Expression> expressions, const Samples& valid);
/// The smallest whose error is within 2% of the least.
std::size_t pick_from(const std::vector<FrontEntry>& front, const Samples& valid);

}  // namespace archcast::analysis::formula
