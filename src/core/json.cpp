#include "core/json.hpp"

#include <cctype>
#include <vector>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace archcast::inline core {
namespace {

struct Extent {
  std::size_t depth = 0;
  std::size_t keys = 0;
  std::size_t keys_of_one = 0;  ///< The most that one object has.
};

/// Found without parsing: copying a value recurses, and adding a key searches all before it.
Extent measure(std::string_view json) {
  Extent extent;
  std::vector<std::size_t> open;  // The keys so far of each open bracket.
  bool quoted = false;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const char letter = json[at];
    quoted = quoted != (letter == '"');
    if (quoted) {
      at += letter == '\\' ? 1 : 0;
    } else if (letter == '[' || letter == '{') {
      open.push_back(0);
      extent.depth = std::max(extent.depth, open.size());
      if (extent.depth > limits::json_depth) break;
    } else if ((letter == ']' || letter == '}') && !open.empty()) {
      open.pop_back();
    } else if (letter == ':' && !open.empty()) {
      ++extent.keys;
      extent.keys_of_one = std::max(extent.keys_of_one, ++open.back());
    }
  }
  return extent;
}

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
    if (closers.size() > limits::json_depth) fail("brackets are nested more than {} deep", limits::json_depth);
  }
  return json;
}

template <typename Value>
Value parse_or_explain(std::string_view json) {
  try {
    return Value::parse(json);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    fail("not valid JSON or a Python literal ({})", message.substr(message.find("] ") + 2, 160));
  }
}

}  // namespace

Json parse_json(std::string_view text, std::size_t most_keys) {
  const Extent extent = measure(text);
  if (extent.depth > limits::json_depth || extent.keys > most_keys) return Json::value_t::discarded;
  return Json::parse(text, nullptr, false);
}

Json parse_literal(std::string_view text) {
  const std::string json = to_json(text);
  const Extent extent = measure(json);
  if (extent.depth > limits::json_depth || extent.keys_of_one > limits::json_keys)
    fail("it has an object of over {} keys, or brackets nested more than {} deep", limits::json_keys,
         limits::json_depth);
  return parse_or_explain<Json>(json);
}

nlohmann::json parse_sorted_json(std::string_view text) {
  if (measure(text).depth > limits::json_depth) fail("brackets are nested more than {} deep", limits::json_depth);
  return parse_or_explain<nlohmann::json>(text);
}

std::string dump(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace archcast::inline core
