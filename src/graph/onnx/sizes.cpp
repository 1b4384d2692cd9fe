#include "graph/onnx/sizes.hpp"

#include <cmath>
#include "core/limits.hpp"
#include "core/text.hpp"

namespace archcast::graph {

namespace {

/// Reads sums of products of numbers, names and brackets. Anything wrong makes the value NaN.
class SizeExpression {
 public:
  SizeExpression(std::string_view text, const NamedSizes& sizes) : rest_(text), sizes_(sizes) {}

  double value() {
    const double result = sum();
    return trim(rest_).empty() ? result : NAN;
  }

 private:
  bool take(std::string_view token) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  double sum() {
    for (double result = product();;) {
      if (take("+")) {
        result += product();
      } else if (take("-")) {
        result -= product();
      } else {
        return result;
      }
    }
  }

  double product() {
    for (double result = factor();;) {
      if (take("*")) {
        result *= factor();
      } else if (take("//")) {
        result = std::floor(result / factor());
      } else if (take("/")) {
        result /= factor();
      } else {
        return result;
      }
    }
  }

  double bracket() {
    const double result = sum();
    return take(")") ? result : NAN;
  }

  double factor() {
    if (take("(")) return bracket();
    if (take("floor(")) return std::floor(bracket());
    if (take("ceiling(") || take("ceil(")) return std::ceil(bracket());
    if (take("-")) return -factor();
    const std::string word(rest_.substr(0, rest_.find_first_of(" +-*/()")));
    rest_.remove_prefix(word.size());
    return sizes_.contains(word) ? static_cast<double>(sizes_.at(word)) : parse_number(word).value_or(NAN);
  }

  std::string_view rest_;
  const NamedSizes& sizes_;
};

}  // namespace

std::optional<std::int64_t> evaluate_size(const std::string& text, const NamedSizes& sizes) {
  if (const auto named = sizes.find(text); named != sizes.end()) return named->second;
  // ONNX Runtime's builder of language models gives this sum a name of its own.
  if (text == "total_sequence_length") return evaluate_size("past_sequence_length + sequence_length", sizes);
  // Some exporters number their open sizes, so a number alone is only a name.
  constexpr std::size_t longest = 200;
  if (text.size() > longest || text.find_first_of("+-*/") == std::string::npos) return std::nullopt;
  const double value = SizeExpression(text, sizes).value();
  if (!(value >= 0 && value <= limits::tensor_elements) || value != std::floor(value)) return std::nullopt;
  return static_cast<std::int64_t>(value);
}

}  // namespace archcast::graph
