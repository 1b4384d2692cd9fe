#include "data/descriptions.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "core/error.hpp"

namespace archcast::data {
namespace {

/// Throws a UserError if a part of `text` that would become the task's name looks like a slip in its description.
void refuse_slip(const std::string& text, const std::string& part, const Strings& names) {
  if (names.empty()) return;
  const std::string place = fmt::format("{} {}", option_name("task"), excerpt(text));
  if (text.find('=') != std::string::npos && parse_number(part) && !text.starts_with(part))
    fail("{}: a comma ends a number, so write none within one", place);
  const std::size_t equals = part.find('=');
  if (equals == std::string::npos) return;
  const std::string key = column_key(part.substr(0, equals));
  if (const std::string guess = did_you_mean(key, names); !guess.empty())
    fail("{}: there is no task feature {}{}", place, excerpt(key), guess);
  if (std::ranges::any_of(names, [&](const std::string& name) { return key.ends_with('_' + name); }))
    fail("{}: put a comma between the name and each task feature", place);
}

}  // namespace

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
      refuse_slip(text, std::string(part), names);
      rest.emplace_back(part);
      continue;
    }
    const auto value = parse_number(trim(part.substr(equals + 1)));
    if (!value)
      fail("{} {}: {} needs a number, and then a comma before any other part", option_name("task"), excerpt(text),
           name);
    if (!context.description.emplace(name, *value).second)
      fail("{} {}: it gives {} twice", option_name("task"), excerpt(text), name);
  }
  if (context.description.empty()) return {.task = text};
  context.task = rest.empty() ? spell_description(context.description) : std::string(trim(join(rest, ",")));
  return context;
}

}  // namespace archcast::data
