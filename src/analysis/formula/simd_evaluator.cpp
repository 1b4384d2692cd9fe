// Highway compiles the first part of this file once for each instruction set, and picks among them at run time.
#include <algorithm>
#include <array>

#include "analysis/formula/evaluator.hpp"
#include "core/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "analysis/formula/simd_evaluator.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/aligned_allocator.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace archcast::analysis::formula::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using std::int64_t;
constexpr hn::ScalableTag<float> tag;
using Vector = hn::Vec<decltype(tag)>;
using Mask = hn::Mask<decltype(tag)>;
constexpr int64_t lanes = hn::MaxLanes(tag);
constexpr int64_t block = PackedRows::block;

HWY_INLINE Vector all(float value) { return hn::Set(tag, value); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(tag, from); }

// What the operations call. Highway's functions hold within a range, and outside it these give what the C library does.
HWY_INLINE Vector negative(Vector x) { return hn::Neg(x); }
HWY_INLINE Vector choose(Mask first, Vector a, Vector b) { return hn::IfThenElse(first, a, b); }
HWY_INLINE Vector truth(Mask holds, Vector /*like*/) { return hn::IfThenElseZero(holds, all(1)); }
HWY_INLINE Vector angle(Vector x) { return choose(hn::Abs(x) <= all(widest_angle), x, all(NAN)); }
HWY_INLINE Vector unless_nan(Vector x, Vector result) { return choose(hn::IsNaN(x), x, result); }
HWY_INLINE Vector sine(Vector x) { return unless_nan(x, hn::Sin(tag, x)); }
HWY_INLINE Vector cosine(Vector x) { return unless_nan(x, hn::Cos(tag, x)); }
HWY_INLINE Vector exponential(Vector x) { return unless_nan(x, hn::Exp(tag, hn::Min(x, all(100)))); }
HWY_INLINE Vector root(Vector x) { return hn::Sqrt(x); }
HWY_INLINE Vector hyperbolic_tangent(Vector x) { return unless_nan(x, hn::Tanh(tag, x)); }
HWY_INLINE Vector logarithm(Vector x) {
  const Vector inside = choose(x < all(INFINITY), hn::Log(tag, x), x);
  return choose(x > all(0), inside, choose(x == all(0), all(-INFINITY), all(NAN)));
}

void operate(Code code, const float* first, const float* second, float* out) {
  switch (code) {
#define X(name, count, result)                                              \
  case Code::name:                                                          \
    _Pragma("GCC unroll 4") for (int64_t at = 0; at < block; at += lanes) { \
      const Vector a = load(first + at);                                    \
      [[maybe_unused]] const Vector b = load(second + at);                  \
      hn::Store(result, tag, out + at);                                     \
    }                                                                       \
    return;
    ARCHCAST_OPERATIONS(X)
#undef X
    default:
      return;
  }
}

/// A stack whose entries are blocks of rows. A variable's entry points into the data.
class Machine {
 public:
  int run(const Program& program, const float* variables, int64_t stride) {
    static constexpr std::array<float, block> zeros{};
    int depth = 1;
    stack_[0] = zeros.data();
    for (const Instruction<float>& step : std::span(program.instructions, program.size)) {
      const int taken = operands(step.code);
      if (step.code == Code::nop || taken > depth) continue;
      float* out = &room_[(depth - taken) * block];
      if (step.code == Code::constant) {
        for (int64_t at = 0; at < block; at += lanes) hn::Store(all(step.constant), tag, out + at);
      } else if (taken > 0) {
        operate(step.code, stack_[depth - taken], stack_[depth - 1], out);
      }
      depth -= taken;
      stack_[depth++] = step.code == Code::variable ? variables + (step.variable * stride) : out;
    }
    return depth;
  }

  const float* entry(int depth) const { return stack_[depth]; }

 private:
  HWY_ALIGN std::array<float, (longest_program + 1) * block> room_;
  std::array<const float*, longest_program + 1> stack_;
};

/// Holds the weighted 1, terms and target of one program for all rows, each scaled so that float32 can square it.
class Terms {
 public:
  explicit Terms(const Rows& rows)
      : rows_(rows),
        padded_((rows.count + block - 1) / block * block),
        values_(hwy::AllocateAligned<float>((most_weights + 1) * (padded_ + lanes))) {}

  Fit fit(const Program& program) {
    Fit fit;
    Moments moments{};
    std::array<double, most_weights + 1> scales{};
    const int count = fill(program);
    for (int i = 0; i <= count; ++i) {
      scales[i] = normalise(column(i));
      for (int j = 0; j <= i; ++j) moments.sums[i][j] = dot(column(i), column(j));
    }
    if (!solve(moments, count, fit.weights)) return fit;
    fit.error = sum_losses(fit.weights, count, static_cast<float>(scales[count])) / rows_.count;
    for (int i = 0; i < count; ++i) fit.weights[i] *= scales[count] / scales[i];
    return fit;
  }

 private:
  float* column(int index) const { return &values_[index * (padded_ + lanes)]; }

  int fill(const Program& program) {
    int terms = 0;
    for (int64_t first = 0; first < padded_; first += block) {
      const int depth = machine_.run(program, rows_.variables + first, rows_.stride);
      terms = term_count(depth);
      for (int i = 0; i <= terms + 1; ++i) {
        const float* from =
            i == 0 ? nullptr : (i <= terms ? machine_.entry(depth - terms + i - 1) : rows_.targets + first);
        for (int64_t at = 0; at < block; at += lanes) {
          const Vector weight = load(rows_.weights + first + at);
          hn::Store(i == 0 ? weight : weight * load(from + at), tag, column(i) + first + at);
        }
      }
    }
    for (int i = 0; i <= terms + 1; ++i) std::fill(column(i) + rows_.count, column(i) + padded_, 0);
    return terms + 1;
  }

  /// Divides by the largest size, and returns that. An infinity becomes NaN.
  double normalise(float* values) const {
    Vector most = all(1e-30F);
    for (int64_t at = 0; at < padded_; at += 2 * lanes)
      most = hn::Max(most, hn::Max(hn::Abs(load(values + at)), hn::Abs(load(values + at + lanes))));
    const float size = hn::ReduceMax(tag, most);
    for (int64_t at = 0; at < padded_; at += lanes) hn::Store(load(values + at) * all(1 / size), tag, values + at);
    return size;
  }

  double dot(const float* a, const float* b) const {
    Vector w = all(0);
    Vector x = w;
    Vector y = w;
    Vector z = w;
    for (const float* end = a + padded_; a < end; a += 4 * lanes, b += 4 * lanes) {
      w = hn::MulAdd(load(a), load(b), w);
      x = hn::MulAdd(load(a + lanes), load(b + lanes), x);
      y = hn::MulAdd(load(a + (2 * lanes)), load(b + (2 * lanes)), y);
      z = hn::MulAdd(load(a + (3 * lanes)), load(b + (3 * lanes)), z);
    }
    return hn::ReduceSum(tag, (w + x) + (y + z));
  }

  /// As row_loss() gives them.
  double sum_losses(const double* weights, int count, float target_scale) const {
    std::array<float, most_weights> narrow{};
    std::copy_n(weights, count, narrow.begin());
    Vector sum = all(0);
    for (int64_t at = 0; at < padded_; at += lanes) {
      Vector prediction = all(0);
      for (int i = 0; i < count; ++i) prediction = hn::MulAdd(all(narrow[i]), load(column(i) + at), prediction);
      const Vector target = load(column(count) + at);
      const Vector gap = hn::Abs(prediction - target) * all(target_scale);
      sum += !rows_.classify
                 ? gap
                 : truth(hn::Xor(prediction > all(0), target > all(0)), gap) + (all(tie_break) * hn::Min(gap, all(2)));
    }
    return hn::ReduceSum(tag, sum);
  }

  Rows rows_;
  int64_t padded_;
  hwy::AlignedFreeUniquePtr<float[]> values_;  // NOLINT(modernize-avoid-c-arrays)
  Machine machine_;
};

void fit_programs(const Rows& rows, std::span<const Program> programs, Fit* fits) {
  Terms terms(rows);
  for (const Program& program : programs) *fits++ = terms.fit(program);
}

void program_values(const Rows& rows, const Program& program, float* values) {
  Machine machine;
  for (int64_t first = 0; first < rows.count; first += block)
    std::copy_n(machine.entry(machine.run(program, rows.variables + first, rows.stride) - 1),
                std::min(block, rows.count - first), values + first);
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace
}  // namespace archcast::analysis::formula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace archcast::analysis::formula {
namespace {

HWY_EXPORT(fit_programs);
HWY_EXPORT(program_values);
HWY_EXPORT(target_name);

class SimdEvaluator final : public Evaluator {
 public:
  SimdEvaluator(const PackedRows& rows, int threads) : rows_(rows), threads_(thread_count(threads)) {}

  std::vector<Fit> fit(std::span<const Program> programs, std::int64_t first, std::int64_t count) override {
    std::vector<Fit> fits(programs.size());
    const std::size_t share = std::clamp<std::size_t>(programs.size() / (8 * threads_), 1, 128);
    parallel_for((programs.size() + share - 1) / share, threads_, [&](std::size_t part) {
      HWY_DYNAMIC_DISPATCH(fit_programs)(
          rows_.view(first, count), programs.subspan(part * share, std::min(share, programs.size() - (part * share))),
          &fits[part * share]);
    });
    return fits;
  }

  std::vector<float> values(const Program& program) override {
    std::vector<float> result(rows_.count());
    HWY_DYNAMIC_DISPATCH(program_values)(rows_.view(0, rows_.count()), program, result.data());
    return result;
  }

 private:
  const PackedRows& rows_;
  int threads_;
};

}  // namespace

std::unique_ptr<Evaluator> simd_evaluator(const PackedRows& rows, int threads) {
  return std::make_unique<SimdEvaluator>(rows, threads);
}

const char* simd_name() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace archcast::analysis::formula
#endif
