#include "data/descriptions.hpp"

#include <cmath>
#include <map>
#include <utility>

#include "core/error.hpp"

namespace archcast::data {

std::string spell_description(const Description& description) {
  Strings parts;
  for (const auto& [name, value] : description) parts.push_back(fmt::format("{}={}", name, value));
  return join(parts, ",");
}

void read_descriptions(const Frame& table, const Strings& names, std::vector<Subject>& subjects) {
  for (const std::string& name : names) {
    const Frame::Column column = table.find(name);
    if (!column) continue;
    std::map<std::string, std::size_t> first_of_task;
    for (std::size_t row = 0; row < subjects.size(); ++row) {
      Context& context = subjects[row].context;
      if (name == "classes") context.classes.clear();  // The column counts them, and lists none.
      const double value = table.number(row, column);
      if (std::isnan(value)) continue;
      context.description[name] = value;
      if (context.task.empty()) continue;
      const std::size_t first = first_of_task.try_emplace(context.task, row).first->second;
      if (const double earlier = table.number(first, column); earlier != value)
        fail("{}: the task {} has {} here, and {} in {}. Its rows must all describe it alike", table.place(row, column),
             excerpt(context.task), value, earlier, table.place(first));
    }
    for (Subject& subject : subjects) {
      if (const auto first = first_of_task.find(subject.context.task); first != first_of_task.end())
        subject.context.description[name] = table.number(first->second, column);
    }
  }
  for (Subject& subject : subjects) {
    Context& context = subject.context;
    if (context.task_name().empty() && !context.description.empty())
      context.task = spell_description(context.description);
  }
}

Context parse_task(const std::string& text, const Strings& names) {
  Context context;
  Strings rest;
  for (const std::string_view part : split(text, ',')) {
    const std::size_t equals = part.find('=');
    const std::string name = column_key(part.substr(0, equals));
    if (equals == std::string_view::npos || !position(names, name)) {
      rest.emplace_back(part);
      continue;
    }
    const auto value = parse_number(trim(part.substr(equals + 1)));
    if (!value || !std::isfinite(*value)) fail("{} {}: {} needs a number", option_name("task"), excerpt(text), name);
    if (!context.description.emplace(name, *value).second)
      fail("{} {}: it gives {} twice", option_name("task"), excerpt(text), name);
  }
  if (context.description.empty()) return {.task = text};
  context.task = rest.empty() ? spell_description(context.description) : std::string(trim(join(rest, ",")));
  return context;
}

}  // namespace archcast::data
