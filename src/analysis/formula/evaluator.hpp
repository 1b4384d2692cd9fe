#pragma once

#include <memory>
#include <span>
#include <vector>

#include "analysis/formula/fitness.hpp"

namespace archcast::analysis::formula {

/// Rows in float32, as evaluators take them.
class PackedRows {
 public:
  /// Vector code works on so many rows at a time, and may read that far past the end.
  static constexpr std::int64_t block = 256;

  PackedRows(const std::vector<std::vector<double>>& variables, const std::vector<double>& targets,
             const std::vector<double>& weights, bool classify);

  std::int64_t count() const { return count_; }
  const std::vector<float>& values() const { return values_; }
  /// A range of the rows, in `values()` or in a copy of it at `base`.
  Rows view(std::int64_t first, std::int64_t count, const float* base = nullptr) const;

 private:
  std::int64_t count_, stride_;
  bool classify_;
  std::vector<float> values_;  ///< Targets, weights, and then each variable.
};

class Evaluator {
 public:
  virtual ~Evaluator() = default;

  /// On `count` rows from `first`. A program's result does not depend on the others, or on the number of threads.
  virtual std::vector<Fit> fit(std::span<const Program> programs, std::int64_t first, std::int64_t count) = 0;
  /// The top of the stack for every row.
  virtual std::vector<float> values(const Program& program) = 0;
};

/// Each keeps a reference to `rows`.
std::unique_ptr<Evaluator> scalar_evaluator(const PackedRows& rows);
/// With the widest vector instructions that the processor has.
std::unique_ptr<Evaluator> simd_evaluator(const PackedRows& rows, int threads);
const char* simd_name();
/// Null if the machine has no such GPU, or this build no kernel for it.
std::unique_ptr<Evaluator> cuda_evaluator(const PackedRows& rows, int device);

}  // namespace archcast::analysis::formula
