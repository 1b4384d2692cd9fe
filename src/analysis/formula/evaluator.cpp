#include "analysis/formula/evaluator.hpp"

#include <algorithm>
#include <array>

namespace archcast::analysis::formula {
namespace {

class ScalarEvaluator final : public Evaluator {
 public:
  explicit ScalarEvaluator(const PackedRows& rows) : rows_(rows) {}

  std::vector<Fit> fit(std::span<const Program> programs, std::int64_t first, std::int64_t count) override {
    const Rows rows = rows_.view(first, count);
    std::vector<Fit> fits;
    for (const Program& program : programs) {
      Fit& fit = fits.emplace_back();
      Moments moments{};
      if (solve(moments, add_moments(program, rows, 0, 1, moments), fit.weights))
        fit.error = sum_losses(program, rows, 0, 1, fit.weights) / count;
    }
    return fits;
  }

  std::vector<float> values(const Program& program) override {
    const Rows rows = rows_.view(0, rows_.count());
    std::array<float, longest_program + 1> stack{};
    std::vector<float> result(rows.count);
    for (std::int64_t row = 0; row < rows.count; ++row)
      result[row] = stack[run(program.instructions, program.size, rows.variables + row, rows.stride, stack.data()) - 1];
    return result;
  }

 private:
  const PackedRows& rows_;
};

}  // namespace

PackedRows::PackedRows(const std::vector<std::vector<double>>& variables, const std::vector<double>& targets,
                       const std::vector<double>& weights, bool classify)
    : count_(std::ssize(targets)),
      stride_(((count_ / block) + 2) * block),
      classify_(classify),
      values_((2 + variables.size()) * stride_) {
  std::ranges::copy(targets, values_.begin());
  std::ranges::copy(weights, values_.begin() + stride_);
  for (std::size_t at = 0; at < variables.size(); ++at)
    std::ranges::copy(variables[at], values_.begin() + ((2 + at) * stride_));
}

Rows PackedRows::view(std::int64_t first, std::int64_t count, const float* base) const {
  const float* start = (base == nullptr ? values_.data() : base) + first;
  return {start + (2 * stride_), start, start + stride_, stride_, count, classify_};
}

std::unique_ptr<Evaluator> scalar_evaluator(const PackedRows& rows) { return std::make_unique<ScalarEvaluator>(rows); }

#ifndef ARCHCAST_CUDA
std::unique_ptr<Evaluator> cuda_evaluator(const PackedRows& /*rows*/, int /*device*/) { return nullptr; }
#endif

}  // namespace archcast::analysis::formula
