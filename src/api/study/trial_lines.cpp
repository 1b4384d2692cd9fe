#include "api/study/trial_lines.hpp"

#include <algorithm>

#include "api/study/trial_columns.hpp"

namespace archcast::api {
namespace {

/// Python prints numbers that JSON does not have. They become text.
Json parse_line(std::string line) {
  for (const char* word : {"NaN", "nan", "Infinity", "-Infinity", "inf", "-inf"}) {
    for (const char* before : {":", ": ", "("}) {
      for (const char* after : {",", "}", ")"})
        line = replace_all(std::move(line), fmt::format("{}{}{}", before, word, after),
                           fmt::format("{}\"{}\"{}", before, word, after));
    }
  }
  return parse_literal(line);
}

/// Null for ordinary logging.
Json object_or_null(std::string_view line) {
  try {
    return line.starts_with('{') ? parse_line(std::string(line)) : Json();
  } catch (const UserError&) {
    return {};
  }
}

double number_named(const Json& object, const char* key) {
  for (const auto& [name, value] : object.items()) {
    if (data::column_key(name) == key && value.is_number()) return value;
  }
  return unmeasured;
}

}  // namespace

bool TrialLines::is_wanted(const std::string& key) const {
  return std::ranges::any_of(quantities_, [&](const search::PriorSources& one) { return one.label.name == key; });
}

search::Labels TrialLines::labels_in(const Json& object) const {
  search::Labels labels;
  for (const auto& [name, value] : object.items()) {
    const std::string key = search::quantity_key(space_, name);
    // A label may be measured at only some of the steps.
    if (has_steps_ && (key == step_column || value.is_null())) continue;
    try {
      if (!value.is_number())
        fail("it has no number for {}, but {}", key,
             excerpt(Value::from_json(value).blank() ? "null" : Value::from_json(value).text()));
      data::default_label(key).check(value);
      if (!is_reserved_label(space_, key)) labels[key] = value;
    } catch (const UserError&) {
      if (is_wanted(key)) throw;
    }
  }
  return labels;
}

std::optional<search::Reading> TrialLines::add(std::string_view line) {
  last_line_ = line;
  const Json object = has_steps_ ? object_or_null(line) : Json();
  const double step = number_named(object, step_column);
  if (std::isnan(step)) return std::nullopt;
  last_line_.clear();
  const search::Labels labels =
      with_place([&] { return fmt::format("step {}", step); }, [&] { return labels_in(object); });
  if (std::ranges::none_of(labels, [&](const auto& label) { return is_wanted(label.first); })) return std::nullopt;
  reported_.insert(labels.begin(), labels.end());
  return search::Reading{step_number(step), number_named(object, seconds_column), labels};
}

search::Labels TrialLines::final_labels() const {
  const std::string& goal = quantities_.front().label.name;
  if (has_steps_ && reported_.empty())
    fail(R"(the command printed no line of JSON with a step and a goal, such as {{"step": 1, "{}": 1.5}})", goal);
  if (!has_steps_ && !last_line_.starts_with('{'))
    fail("the command's last line must be a JSON object of labels, such as {{\"{}\": 1.5}}, and is {}", goal,
         last_line_.empty() ? "blank" : excerpt(last_line_));
  return with_place([&] { return last_line_.starts_with('{') ? "the command's last line" : "the command's output"; },
                    [&] {
                      search::Labels labels =
                          labels_in(has_steps_ ? object_or_null(last_line_) : parse_line(last_line_));
                      search::Labels all = reported_;
                      all.insert(labels.begin(), labels.end());
                      search::check_labels(quantities_, all);
                      return labels;
                    });
}

}  // namespace archcast::api
