#pragma once

#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define ARCHCAST_PORTABLE __host__ __device__ inline
#else
#define ARCHCAST_PORTABLE inline
#endif

/// The one definition of the operations: name, operands, and result from `a` and `b`, the top of the stack being last.
/// Each evaluator supplies the functions that they call. Arithmetic is IEEE's: x / 0 and overflow give an infinity, and
/// 0 / 0 and the log or root of a negative number give NaN. Comparisons with NaN are false.
// clang-format off
#define ARCHCAST_OPERATIONS(X)       \
  X(add, 2, a + b)                   \
  X(mul, 2, a * b)                   \
  X(div, 2, a / b)                   \
  X(neg, 1, negative(a))             \
  X(min, 2, choose(a < b, a, b))     \
  X(max, 2, choose(a > b, a, b))     \
  X(greater, 2, truth(a > b, a))     \
  X(less, 2, truth(a < b, a))        \
  X(equal, 2, truth(a == b, a))      \
  X(sin, 1, sine(angle(a)))          \
  X(cos, 1, cosine(angle(a)))        \
  X(exp, 1, exponential(a))          \
  X(log, 1, logarithm(a))            \
  X(square, 1, a * a)                \
  X(sqrt, 1, root(a))                \
  X(tanh, 1, hyperbolic_tangent(a))
// clang-format on

/// Stack programs. This header is compiled for the GPU too.
namespace archcast::analysis::formula {

enum class Code : std::uint8_t {
  nop,
  variable,
  constant,
#define X(name, operands, result) name,
  ARCHCAST_OPERATIONS(X)
#undef X
};
inline constexpr int code_count = static_cast<int>(Code::tanh) + 1;

/// Beyond this, float32 keeps too little of an angle, and the sine and cosine are NaN.
inline constexpr float widest_angle = 32768;

ARCHCAST_PORTABLE int operands(Code code) {
#define X(name, count, result) \
  if (code == Code::name) return count;
  ARCHCAST_OPERATIONS(X)
#undef X
  return 0;
}

template <typename Number>
struct Instruction {
  Code code = Code::nop;
  std::uint16_t variable = 0;
  Number constant = 0;

  bool operator==(const Instruction&) const = default;
};

/// The operations on single numbers.
template <typename Number>
struct Scalar {
  ARCHCAST_PORTABLE static Number negative(Number x) { return -x; }
  ARCHCAST_PORTABLE static Number choose(bool first, Number a, Number b) { return first ? a : b; }
  ARCHCAST_PORTABLE static Number truth(bool holds, Number /*like*/) { return holds ? 1 : 0; }
  ARCHCAST_PORTABLE static Number angle(Number x) { return std::fabs(x) <= widest_angle ? x : NAN; }
  ARCHCAST_PORTABLE static Number sine(Number x) { return std::sin(x); }
  ARCHCAST_PORTABLE static Number cosine(Number x) { return std::cos(x); }
  ARCHCAST_PORTABLE static Number exponential(Number x) { return std::exp(x); }
  ARCHCAST_PORTABLE static Number logarithm(Number x) { return std::log(x); }
  ARCHCAST_PORTABLE static Number root(Number x) { return std::sqrt(x); }
  ARCHCAST_PORTABLE static Number hyperbolic_tangent(Number x) { return std::tanh(x); }

  ARCHCAST_PORTABLE static Number apply(Code code, Number a, Number b) {
    switch (code) {
#define X(name, count, result) \
  case Code::name:             \
    return result;
      ARCHCAST_OPERATIONS(X)
#undef X
      default:
        return a;
    }
  }
};

/// Runs instructions on one row, whose variable v is at row[v * stride], and returns the depth of the stack. That
/// starts with one 0, and needs room for one more than there are instructions. One that is short of operands does
/// nothing.
template <typename Number>
ARCHCAST_PORTABLE int run(const Instruction<Number>* instructions, int count, const Number* row, std::int64_t stride,
                          Number* stack) {
  int depth = 1;
  stack[0] = 0;
  for (int at = 0; at < count; ++at) {
    const Instruction<Number> step = instructions[at];
    const int taken = operands(step.code);
    if (step.code == Code::nop || taken > depth) continue;
    if (taken == 0) {
      stack[depth++] = step.code == Code::variable ? row[step.variable * stride] : step.constant;
    } else {
      stack[depth - taken] = Scalar<Number>::apply(step.code, stack[depth - taken], stack[depth - 1]);
      depth -= taken - 1;
    }
  }
  return depth;
}

}  // namespace archcast::analysis::formula
