#include "core/json.hpp"

#include <cctype>

#include "core/error.hpp"
#include "core/text.hpp"

namespace archcast {
namespace {

constexpr std::size_t deepest = 64;

/// Appends the string that starts at text[at] in double quotes, and returns the position of its closing quote.
std::size_t copy_string(std::string_view text, std::size_t at, std::string& json) {
  const char quote = text[at];
  json += '"';
  for (++at; at < text.size() && text[at] != quote; ++at) {
    if (text[at] == '\\' && at + 1 < text.size()) {
      if (text[++at] != '\'') json += '\\';
    } else if (text[at] == '"') {
      json += '\\';
    }
    json += text[at];
  }
  if (at < text.size()) json += '"';
  return at;
}

/// Python's quotes, constants, tuples and trailing commas, and NumPy's `np.int64(3)` and `array([3])`, as JSON.
std::string to_json(std::string_view text) {
  std::string json;
  std::string closers;  // what each open bracket ends with; a space for a call, which leaves only its argument
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"' || letter == '\'') {
      at = copy_string(text, at, json);
    } else if (std::isalpha(static_cast<unsigned char>(letter)) &&
               (json.empty() || !std::isdigit(json.back() & 0xFF))) {
      const auto word = text.substr(at, text.find_first_of(",:()[]{} \t\n", at) - at);
      at += word.size() - 1;
      if (text.substr(at + 1).starts_with('(') && (word.starts_with("np.") || word == "array")) {
        closers += ' ';
        ++at;
      } else {
        json += lower(word) == "none" || lower(word) == "nan" ? "null" : lower(word);
      }
    } else if (letter == '{' || letter == '[' || letter == '(') {
      json += letter == '{' ? '{' : '[';
      closers += letter == '{' ? '}' : ']';
    } else if (!closers.empty() && (letter == '}' || letter == ']' || letter == ')')) {
      json.erase(json.find_last_not_of(", \t\n") + 1);
      json += letter == ')' ? closers.back() : letter;
      closers.pop_back();
    } else {
      json += letter;
    }
    if (closers.size() > deepest) fail("brackets are nested more than {} deep", deepest);
  }
  return json;
}

}  // namespace

Json parse_literal(std::string_view text) {
  try {
    return Json::parse(to_json(text));
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    fail("not valid JSON or a Python literal ({})", message.substr(message.find("] ") + 2, 160));
  }
}

std::string dump(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace archcast
