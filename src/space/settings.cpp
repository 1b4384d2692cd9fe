#include "space/settings.hpp"

#include "core/error.hpp"

namespace archcast::space {
namespace {

std::string text_in(const Json& value, const std::string& key) {
  if (value.is_structured() || value.is_null()) fail("{} must be a plain value", key);
  return value.is_string() ? std::string(trim(value.get<std::string>())) : dump(value, -1);
}

}  // namespace

void check_keys(const Json& settings, const Strings& known, const std::string& key) {
  if (settings.is_null()) return;
  if (!settings.is_object()) fail("{} must be a map of keys", key);
  for (const auto& [name, value] : settings.items()) {
    if (position(known, name)) continue;
    fail("{} has the unknown key {}; it takes {}{}", key, excerpt(name), known.empty() ? "none" : listing(known, "and"),
         did_you_mean(name, known));
  }
}

double number_in(const Json& value, const std::string& key) {
  const auto number = parse_number(text_in(value, key));
  if (!number) fail("{} must be a number, not {}", key, excerpt(text_in(value, key)));
  return *number;
}

int integer_in(const Json& value, const std::string& key, int least, int most) {
  const auto number = parse_integer(text_in(value, key));
  if (!number || *number < least || *number > most)
    fail("{} must be a whole number from {} to {}, not {}", key, least, most, excerpt(text_in(value, key)));
  return static_cast<int>(*number);
}

bool flag_in(const Json& value, const std::string& key) {
  const std::string text = lower(text_in(value, key));
  if (!position({"true", "false", "yes", "no"}, text)) fail("{} must be true or false, not {}", key, excerpt(text));
  return text == "true" || text == "yes";
}

Strings texts_in(const Json& value, const std::string& key) {
  if (value.empty() || value.is_object()) fail("{} must be a list that is not empty", key);
  Strings texts;
  for (const Json& item : value) texts.push_back(text_in(item, key));
  return texts;
}

std::vector<double> numbers_in(const Json& value, const std::string& key) {
  std::vector<double> numbers;
  for (const std::string& text : texts_in(value, key)) numbers.push_back(number_in(text, "each of " + key));
  return numbers;
}

}  // namespace archcast::space
