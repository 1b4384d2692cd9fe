#include "graph/inputs.hpp"

#include <fmt/ranges.h>
#include <algorithm>
#include <utility>
#include "core/error.hpp"
#include "core/limits.hpp"

namespace archcast::graph {

namespace {

/// The items of each NAME=ITEM,ITEM in the text. An item with no name before it has a blank one.
std::map<std::string, Strings> named_lists(std::string_view text) {
  std::map<std::string, Strings> lists;
  std::vector<std::pair<std::string, Strings>> entries;
  for (const std::string& word : words(replace_all(std::string(text), ", ", ","))) {
    bool starts_entry = true;
    for (const std::string_view item : split(word, ',')) {
      if (item.empty()) continue;
      const std::size_t equals = item.rfind('=');
      if (std::exchange(starts_entry, false) || equals != std::string_view::npos)
        entries.emplace_back(equals == std::string_view::npos ? "" : item.substr(0, equals), Strings());
      entries.back().second.emplace_back(item.substr(equals + 1));
    }
  }
  for (const auto& [name, items] : entries) {
    if (lists.try_emplace(name, items).first->second != items)
      fail("{} says two things of {}", excerpt(text), name.empty() ? "the input" : excerpt(name));
  }
  return lists;
}

}  // namespace

std::vector<InputShapes> parse_input_shape_lists(std::string_view text) {
  std::vector<InputShapes> combinations(1);
  for (const auto& [name, items] : named_lists(text)) {
    if (combinations.size() * items.size() > limits::size_combinations)
      fail("{} has over {} combinations of sizes, which is the limit", excerpt(text), limits::size_combinations);
    if (name.empty() && items.size() > 1 && items.front().find_first_not_of("0123456789") == std::string::npos)
      fail("{} is not one shape for each input; write a shape with x between its sizes, as NAME=1x3x224x224",
           excerpt(text));
    for (const InputShapes& earlier : std::exchange(combinations, {})) {
      for (const std::string& item : items) combinations.emplace_back(earlier)[name] = parse_shape(item);
    }
  }
  return combinations;
}

InputShapes parse_input_shapes(std::string_view text) {
  std::vector<InputShapes> combinations = parse_input_shape_lists(text);
  if (combinations.size() > 1)
    fail("{} is not one shape for each input; write a shape with x between its sizes, as NAME=1x3x224x224",
         excerpt(text));
  return std::move(combinations.front());
}

std::string format_input_shapes(const InputShapes& shapes) {
  Strings parts;
  for (const auto& [name, shape] : shapes) parts.push_back((name.empty() ? "" : name + '=') + format_shape(shape));
  return join(parts, " ");
}

InputValues parse_input_values(std::string_view text) {
  InputValues values;
  for (const auto& [name, items] : named_lists(text)) {
    for (const std::string& item : items) {
      const std::optional<std::size_t> truth = position({"false", "true"}, lower(item));
      const std::optional<double> number = truth ? static_cast<double>(*truth) : parse_number(item);
      if (name.empty() || !number)
        fail("{} does not give an input numbers, as rate=16000 or scales=0.5,1 would", excerpt(text));
      values[name].push_back(*number);
    }
  }
  return values;
}

std::string format_input_values(const InputValues& values) {
  Strings parts;
  for (const auto& [name, numbers] : values) parts.push_back(fmt::format("{}={}", name, fmt::join(numbers, ",")));
  return join(parts, " ");
}

}  // namespace archcast::graph
