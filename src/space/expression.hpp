// Conditions on variables, written as in Python: `width / heads >= 32 and act in ["relu", "gelu"]`.
#pragma once

#include <functional>
#include <span>
#include <string>

namespace archcast::space {

/// A part of a condition. A truth value is 1 or 0, and a text is a number that stands for it.
struct Expression {
  std::function<double(std::span<const double> variables)> value;
  bool is_text = false;
  bool is_arithmetic = false;  ///< It is a sum, a product or the like, and so no condition.
};

/// What the names and texts in a condition stand for. Each throws a UserError for one that it does not know.
struct Vocabulary {
  std::function<Expression(const std::string& name)> variable;
  std::function<double(const std::string& text)> text;
};

/// Throws a UserError that says where it is wrong.
Expression parse_condition(const std::string& text, const Vocabulary& vocabulary);

}  // namespace archcast::space
