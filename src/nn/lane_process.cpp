#include <array>
#include <cmath>

#include "nn/lane_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/lane_process.cpp"
#include <hwy/foreach_target.h>

#include "nn/lane_math.hpp"

HWY_BEFORE_NAMESPACE();
namespace archcast::lanes::HWY_NAMESPACE {
namespace {

constexpr int64_t block = 64;  // rows at a time. Every buffer is [columns, block]
using Sums = std::array<double, block>;

template <typename T>
void apply(const Ragged<T>& matrix, const T* in, T* out) {
  constexpr int64_t lanes = hn::MaxLanes(hn::ScalableTag<T>());
  multiply<6, false, T>(
      block / lanes, {in, lanes, block},
      {matrix.values.data(), std::ssize(matrix.lengths), matrix.inputs, matrix.inputs, 1, matrix.lengths.data()},
      nullptr, {out, lanes, block});
}

template <typename T>
Sums squares(const T* values, int64_t columns) {
  Sums sums{};
  for (int64_t column = 0; column < columns; ++column, values += block) {
    for (int64_t row = 0; row < block; ++row) sums[row] += values[row] * values[row];
  }
  return sums;
}

/// Turns products with the inducing points into the Matérn 3/2 kernel.
void to_matern(double* products, const Sums& norms, const std::vector<double>& inducing_norms) {
  constexpr hn::ScalableTag<double> tag;
  for (const double inducing : inducing_norms) {
    for (int64_t row = 0; row < block; row += hn::MaxLanes(tag), products += hn::MaxLanes(tag)) {
      const auto square =
          hn::MulAdd(hn::Load(tag, products), hn::Set(tag, -2), hn::LoadU(tag, &norms[row]) + hn::Set(tag, inducing));
      const auto distance = hn::Sqrt(hn::Max(square * hn::Set(tag, 3), hn::Set(tag, 1e-12)));
      hn::Store((hn::Set(tag, 1) + distance) * hn::Exp(tag, hn::Neg(distance)), tag, products);
    }
  }
}

void believe_rows(const Process& process, const float* features, int64_t rows, int64_t stride, double* means,
                  double* deviations) {
  const auto inputs = std::ssize(process.columns);
  const auto smooth_inputs = std::ssize(process.kernel_scale);
  const auto points = std::ssize(process.inducing_norms);
  const auto functions = std::ssize(process.mean);
  const auto scaled = hwy::AllocateAligned<double>(block * (smooth_inputs + 1));
  const auto kernel = hwy::AllocateAligned<double>(block * points);
  const auto smooth = hwy::AllocateAligned<double>(block * points);
  const auto basis = hwy::AllocateAligned<float>(block * functions);
  const auto unsure = hwy::AllocateAligned<float>(block * functions);
  std::fill_n(&basis[(functions - 1) * block], block, 1);

  for (int64_t first = 0; first < rows; first += block) {
    const int64_t count = std::min(block, rows - first);
    Sums mean;
    mean.fill(process.mean.back());
    const auto add_function = [&](int64_t function, const double* values, double scale) HWY_ATTR {
      const double weight = process.mean[function];
      float* to = &basis[function * block];
      for (int64_t row = 0; row < block; ++row) {
        mean[row] += values[row] * scale * weight;
        to[row] = static_cast<float>(values[row] * scale);
      }
    };
    for (int64_t input = 0; input < inputs; ++input) {
      Sums x{};
      const float* column = features + (first * stride) + process.columns[input];
      for (int64_t row = 0; row < count; ++row) x[row] = column[row * stride] - process.centre[input];
      add_function(input, x.data(), process.linear_scale[input]);
      if (input >= smooth_inputs) continue;
      const double scale = process.kernel_scale[input];
      for (int64_t row = 0; row < block; ++row) scaled[(input * block) + row] = x[row] * scale;
    }
    apply(process.inducing, scaled.get(), kernel.get());
    to_matern(kernel.get(), squares(scaled.get(), smooth_inputs), process.inducing_norms);
    apply(process.whiten, kernel.get(), smooth.get());
    for (int64_t point = 0; point < points; ++point)
      add_function(inputs + point, &smooth[point * block], std::sqrt(process.variance));
    apply(process.factor, basis.get(), unsure.get());

    const Sums explained = squares(smooth.get(), points);
    const Sums spread = squares(unsure.get(), functions);
    for (int64_t row = 0; row < count; ++row) {
      means[first + row] = mean[row];
      deviations[first + row] =
          std::sqrt((process.variance * std::max(0.0, 1 - explained[row])) + spread[row] + process.noise);
    }
  }
}

}  // namespace
}  // namespace archcast::lanes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace archcast::lanes {

HWY_EXPORT(believe_rows);

void believe(const Process& process, const float* features, std::int64_t rows, std::int64_t stride, double* means,
             double* deviations) {
  HWY_DYNAMIC_DISPATCH(believe_rows)(process, features, rows, stride, means, deviations);
}

}  // namespace archcast::lanes
#endif
