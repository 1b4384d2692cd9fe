#include "analysis/formula/expression.hpp"

#include <algorithm>
#include <optional>

namespace archcast::analysis::formula {
namespace {

Expression number(double value) { return {{.code = Code::constant, .constant = value}}; }

Expression joined(Expression a, const Expression& b, Code code) {
  a.insert(a.end(), b.begin(), b.end());
  a.push_back({code});
  return a;
}

std::optional<double> constant_of(const Expression& x) {
  return x.size() == 1 && x.front().code == Code::constant ? std::optional(x.front().constant) : std::nullopt;
}

/// The operands of the last instruction. The second is empty if there is only one.
std::pair<Expression, Expression> operands_of(const Expression& x) {
  const auto border =
      x.begin() + (operands(x.back().code) == 2 ? start_of(x.data(), std::ssize(x) - 1) : std::ssize(x) - 1);
  return {{x.begin(), border}, {border, x.end() - 1}};
}

/// x as a constant times the rest. Simplified products have their constant first.
std::pair<double, Expression> factored(const Expression& x) {
  if (const auto value = constant_of(x)) return {*value, number(1)};
  if (x.back().code == Code::neg) return {-1, operands_of(x).first};
  if (x.back().code != Code::mul && x.back().code != Code::div) return {1, x};
  const auto [a, b] = operands_of(x);
  if (!constant_of(a)) return {1, x};
  return {*constant_of(a), x.back().code == Code::mul ? b : joined(number(1), b, Code::div)};
}

Expression scaled(double factor, const Expression& x) {
  if (factor == 0 || constant_of(x)) return number(factor * constant_of(x).value_or(0));
  if (x.back().code == Code::div && constant_of(operands_of(x).first) == 1)
    return joined(number(factor), operands_of(x).second, Code::div);
  if (factor == 1) return x;
  return factor == -1 ? joined(x, {}, Code::neg) : joined(number(factor), x, Code::mul);
}

Expression product(const Expression& a, const Expression& b, Code code) {
  const auto [p, x] = factored(a);
  const auto [q, y] = factored(b);
  const double factor = code == Code::mul ? p * q : p / q;
  if (!std::isfinite(factor)) return joined(a, b, code);
  if (constant_of(y)) return scaled(factor, x);
  if (x == y) return scaled(factor, code == Code::mul ? joined(x, {}, Code::square) : number(1));
  return scaled(factor, constant_of(x) && code == Code::mul ? y : joined(x, y, code));
}

Expression sum(const Expression& a, const Expression& b) {
  if (constant_of(a) == 0 || constant_of(b) == 0) return constant_of(a) == 0 ? b : a;
  if (constant_of(a) && !constant_of(b)) return sum(b, a);  // constants gather at the end
  if (factored(a).second == factored(b).second)
    return scaled(factored(a).first + factored(b).first, factored(a).second);
  if (b.back().code == Code::add) return sum(sum(a, operands_of(b).first), operands_of(b).second);
  if (a.back().code == Code::add && constant_of(operands_of(a).second)) {
    const auto [rest, constant] = operands_of(a);
    return constant_of(b) ? sum(rest, sum(constant, b)) : sum(sum(rest, b), constant);
  }
  return joined(a, b, Code::add);
}

Expression combine(Code code, const Expression& a, const Expression& b) {
  if (constant_of(a) && (b.empty() || constant_of(b))) {
    const double value = Scalar<double>::apply(code, *constant_of(a), b.empty() ? 0 : *constant_of(b));
    return std::isfinite(value) ? number(value) : joined(a, b, code);
  }
  if (code == Code::add) return sum(a, b);
  if (code == Code::mul || code == Code::div) return product(a, b, code);
  if (code == Code::neg) return product(number(-1), a, Code::mul);
  if ((code == Code::min || code == Code::max) && a == b) return a;
  if ((code == Code::log && a.back().code == Code::exp) || (code == Code::exp && a.back().code == Code::log) ||
      (code == Code::square && a.back().code == Code::sqrt))
    return operands_of(a).first;
  return joined(a, b, code);
}

}  // namespace

Expression to_expression(const Program& program, const Fit& fit) {
  std::vector<Expression> terms;
  for (int end = program.size; end > 0;) {
    const int start = start_of(program.instructions, end);
    Expression& term = *terms.emplace(terms.begin());
    for (int at = start; at < end; ++at)
      term.push_back(
          {program.instructions[at].code, program.instructions[at].variable, program.instructions[at].constant});
    end = start;
  }
  Expression result = number(fit.weights[0]);
  for (std::size_t term = 0; term < terms.size(); ++term)
    result = joined(result, joined(number(fit.weights[1 + term]), terms[term], Code::mul), Code::add);
  return result;
}

int expression_size(const Program& program) {
  int terms = 0;
  for (int at = 0; at < program.size; ++at) terms += 1 - operands(program.instructions[at].code);
  return 1 + program.size + (3 * terms);
}

std::vector<double> evaluate(const Expression& expression, const Samples& samples) {
  std::vector<std::vector<double>> stack;
  for (const auto& [code, variable, constant] : expression) {
    if (operands(code) == 0) {
      stack.push_back(code == Code::variable ? samples.variables[variable] : std::vector(samples.size(), constant));
      continue;
    }
    auto& a = stack[stack.size() - operands(code)];
    std::ranges::transform(a, stack.back(), a.begin(),
                           [code](double x, double y) { return Scalar<double>::apply(code, x, y); });
    if (operands(code) == 2) stack.pop_back();
  }
  return std::move(stack.back());
}

Expression simplify(const Expression& expression) {
  std::vector<Expression> stack;
  for (const Instruction<double>& step : expression) {
    const int taken = operands(step.code);
    Expression result = taken == 0
                            ? Expression{step}
                            : combine(step.code, stack[stack.size() - taken], taken == 2 ? stack.back() : Expression());
    stack.resize(stack.size() - taken);
    stack.push_back(std::move(result));
  }
  return stack.back();
}

}  // namespace archcast::analysis::formula
