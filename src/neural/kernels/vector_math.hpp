// The vector type and functions that the CPU kernels share. Like their sources, this is compiled once for each
// instruction set.
#if defined(ARCHCAST_VECTOR_MATH) == defined(HWY_TARGET_TOGGLE)
#ifdef ARCHCAST_VECTOR_MATH
#undef ARCHCAST_VECTOR_MATH
#else
#define ARCHCAST_VECTOR_MATH
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace archcast::neural::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using std::int64_t;

inline constexpr hn::ScalableTag<float> tag;
using Vector = hn::Vec<hn::ScalableTag<float>>;
inline constexpr int64_t lane_count = hn::MaxLanes(tag);

HWY_INLINE Vector all(float value) { return hn::Set(tag, value); }

HWY_INLINE float* floats(Vector* vectors) { return reinterpret_cast<float*>(vectors); }
HWY_INLINE const float* floats(const Vector* vectors) { return reinterpret_cast<const float*>(vectors); }

/// exp(x) for x between -80 and 80, as a power of two times a Taylor series in the rest. The relative error is about
/// 2e-7 near 0, and grows by 3e-8 for each unit of x.
HWY_INLINE Vector exponential(Vector x) {
  constexpr hn::RebindToSigned<hn::ScalableTag<float>> integers;
  constexpr int mantissa_bits = 23;
  // Adding this number rounds to an integer, and leaves that integer in the lowest bits.
  const Vector rounder = all(1.5F * (1 << mantissa_bits));
  const Vector power = hn::MulAdd(x, all(std::numbers::log2e_v<float>), rounder);
  const Vector rest = hn::NegMulAdd(power - rounder, all(std::numbers::ln2_v<float>), x);
  Vector sum = all(1.0F / 720);
  for (const float term : {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F}) sum = hn::MulAdd(sum, rest, all(term));
  return hn::BitCast(tag, hn::BitCast(integers, sum) + hn::ShiftLeft<mantissa_bits>(hn::BitCast(integers, power)));
}

HWY_INLINE Vector sigmoid(Vector x) {
  return all(1) / (all(1) + exponential(hn::Clamp(hn::Neg(x), all(-40), all(40))));
}

}  // namespace archcast::neural::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
