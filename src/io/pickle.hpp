#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace archcast::io {

/// A value from a Python pickle. Objects stay descriptions of the calls that would have made them.
struct PyValue {
  enum class Kind : std::uint8_t { none, number, text, list, dict, name, object, stored };

  Kind kind = Kind::none;
  double number = 0;  ///< Booleans and integers too.
  std::string text;   ///< A string, bytes, or the dotted name of a class or of what made an object.
  /// A list's or tuple's items; a dict's keys and values in turn; an object's arguments; a persistent id's fields.
  std::vector<const PyValue*> items;
  const PyValue* state = nullptr;  ///< What an object's __setstate__ would have been given.

  /// A dict's value for a string key, or null.
  const PyValue* find(std::string_view key) const;
  /// Throw a UserError if there is no such key or item.
  const PyValue& at(std::string_view key) const;
  const PyValue& item(std::size_t index) const;
};

/// Reads pickles of protocols 2 to 5 without running anything. It owns the values that it returns.
class Unpickler {
 public:
  /// Reads one pickle from the front of `bytes`, and leaves the rest there. Throws a UserError that gives the offset.
  const PyValue& load(std::string_view& bytes);

 private:
  std::deque<PyValue> values_;
};

}  // namespace archcast::io
