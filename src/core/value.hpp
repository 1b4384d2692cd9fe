#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include "core/json.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"

namespace archcast::core {

/// A cell of a table, or the value of a variable. One that was read from a file keeps its spelling, so that it can be
/// written back as it was.
class Value {
 public:
  enum class Type : std::uint8_t { text, truth, integer, real };

  Value() = default;
  Value(std::string text) : blank_(text.empty()), spelling_(std::move(text)) {}
  Value(const char* text) : Value(std::string(text)) {}
  /// NaN is a blank.
  Value(double number, Type type = Type::real);
  template <std::integral Integer>
  Value(Integer number)
      : Value(static_cast<double>(number), std::same_as<Integer, bool> ? Type::truth : Type::integer) {}

  /// A blank in a column of this type. A file may spell it, as "n/a".
  static Value blank_of(Type type, std::string spelling = "");
  /// With the type that its spelling shows. "011" is text, since no program writes a number that way.
  static Value read(std::string spelling);
  /// For a measurement whose further digits would be noise.
  static Value rounded(double number, int digits);
  /// A list or an object becomes its text.
  static Value from_json(const Json& json);

  Type type() const { return type_; }
  bool blank() const { return blank_; }
  bool is_number() const { return type_ == Type::integer || type_ == Type::real; }
  /// Its finite number, or that which its text spells.
  std::optional<double> number() const;
  /// For a value that is no text: its number, whether finite or not. A truth value is 1 or 0, and a blank NaN.
  double as_double() const { return blank_ ? unmeasured : number_; }
  /// Empty for a blank. A number has as many digits as it takes to read back the same.
  std::string text() const;
  /// As text(), but a blank keeps the spelling that it was read with.
  std::string spelling() const { return blank_ ? spelling_ : text(); }
  /// As spelling(), but a real number that was not read from text looks like one: 1.0, and not 1.
  std::string literal() const;
  /// Whether it was read from text.
  bool is_spelled() const { return !spelling_.empty(); }
  Json json() const;

  /// The same number and spelling in a column of another type.
  Value as(Type type) const;

 private:
  Type type_ = Type::text;
  bool blank_ = true;
  double number_ = 0;
  std::string spelling_;
};

/// The values of a row or of a column.
using Cells = std::vector<Value>;

Strings texts_of(const Cells& cells);

}  // namespace archcast::core
