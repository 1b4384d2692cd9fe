#include "core/value.hpp"

#include <cmath>
#include <cstdlib>
#include "core/error.hpp"

namespace archcast::core {

Value::Value(double number, Type type) : type_(type), blank_(std::isnan(number)), number_(number) {}

Value Value::blank_of(Type type, std::string spelling) {
  Value value(unmeasured, type);
  value.spelling_ = std::move(spelling);
  return value;
}

Value Value::read(std::string spelling) {
  Value value(std::move(spelling));
  const std::string_view text = value.spelling_;
  if (const auto number = parse_number(text)) {
    const std::string_view digits = text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
    const bool is_whole = digits.find_first_not_of("0123456789") == std::string_view::npos;
    // A longer run of digits is an id, and would not survive as a double.
    constexpr std::size_t most_digits = 15;
    if (is_whole && (digits.size() > most_digits || (digits.size() > 1 && digits.front() == '0'))) return value;
    value.type_ = is_whole ? Type::integer : Type::real;
    value.number_ = *number;
  } else if (constexpr std::size_t longest_word = 9; text.size() <= longest_word) {
    const std::string word = lower(text);
    if (word == "true" || word == "false") {
      value.type_ = Type::truth;
      value.number_ = word == "true" ? 1 : 0;
    } else if (word == "nan" || word == "inf" || word == "-inf" || word == "infinity" || word == "-infinity") {
      value.type_ = Type::real;
      value.number_ = std::strtod(word.c_str(), nullptr);
    }
  }
  return value;
}

Value Value::rounded(double number, int digits) { return parse_number(format_number(number, digits)).value_or(number); }

Value Value::from_json(const Json& json) {
  if (json.is_null()) return {};
  if (json.is_string()) return std::string(trim(json.get_ref<const std::string&>()));
  return json.is_structured() ? Value(dump(json, -1)) : read(json.dump());
}

std::optional<double> Value::number() const {
  if (blank_ || type_ == Type::truth) return std::nullopt;
  if (type_ == Type::text) return parse_number(spelling_);
  return std::isfinite(number_) ? std::optional(number_) : std::nullopt;
}

std::string Value::text() const {
  if (blank_) return {};
  if (!spelling_.empty()) return spelling_;
  if (type_ == Type::truth) return number_ != 0 ? "true" : "false";
  return type_ == Type::integer ? fmt::format("{:.0f}", number_) : format_number(number_);
}

std::string Value::literal() const { return is_number() && !is_spelled() && number() ? json().dump() : spelling(); }

Json Value::json() const {
  if (blank_) return nullptr;
  if (type_ == Type::text) return spelling_;
  if (type_ == Type::truth) return number_ != 0;
  return type_ == Type::integer ? Json(std::llround(number_)) : Json(number_);
}

Value Value::as(Type type) const {
  Value value = type == Type::text && !blank_ ? Value(text()) : *this;
  if (type_ == Type::text && type != Type::text) value.number_ = number().value_or(unmeasured);
  value.type_ = type;
  return value;
}

Strings texts_of(const Cells& cells) {
  Strings texts;
  texts.reserve(cells.size());
  for (const Value& cell : cells) texts.push_back(cell.text());
  return texts;
}

}  // namespace archcast::core
