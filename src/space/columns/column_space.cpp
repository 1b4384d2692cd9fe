#include "space/columns/column_space.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "space/features.hpp"
#include "space/settings.hpp"

namespace archcast::space {
namespace {

/// The variables that are in use exactly if one other has certain choices or bins.
Rules column_rules(const std::vector<ColumnVariable>& columns) {
  Rules rules;
  for (int child = 0; child < columns.size(); ++child) {
    if (columns[child].optional || columns[child].conditions.size() != 1) continue;
    const auto& [index, values] = columns[child].conditions.front();
    const ColumnVariable& parent = columns[index];
    if (parent.range && parent.range->grid.size() > parent.levels()) continue;  // A bin holds several numbers.
    Choices choices;
    for (const double value : values)
      choices.push_back(parent.range ? parent.bin_of(value) : static_cast<std::int16_t>(value));
    rules.needs.push_back({static_cast<int>(index), choices, {child}});
  }
  return rules;
}

SpaceSpec with_variables(SpaceSpec spec, const std::vector<ColumnVariable>& columns) {
  spec.settings["variables"] = describe_variables(columns);
  return spec;
}

Space::Shape columns_shape(const std::vector<ColumnVariable>& columns, NetworkSource networks) {
  Space::Shape shape{
      .nodes = static_cast<int>(columns.size()),
      .shared_arcs = Arcs(),
      .rules = column_rules(columns),
      .graph_groups = ColumnFeatures(columns).groups,
      .raw_features = false,
      .columns = columns,
      .suits_encoder = false,
      .networks = networks,
      .learns_from_graphs = networks == NetworkSource::written || networks == NetworkSource::from_function};
  for (const ColumnVariable& column : columns) {
    for (const auto& condition : column.conditions)
      shape.shared_arcs->emplace_back(condition.parent, shape.choices.size());
    const bool may_be_blank = column.optional || !column.conditions.empty();
    shape.choices.push_back(op_range(may_be_blank ? empty_node : 0, column.levels()));
    if (column.range) shape.numbers.push_back(*column.range);
    while (shape.operations.size() < column.levels())
      shape.operations.push_back(std::to_string(shape.operations.size()));
  }
  return shape;
}

}  // namespace

ColumnSpace::ColumnSpace(const std::vector<ColumnVariable>& columns, SpaceSpec spec, NetworkSource networks)
    : Space(with_variables(std::move(spec), columns), columns_shape(columns, networks)),
      order_(dependency_order(columns)),
      features_(columns),
      constraints_(required_by(this->spec()), columns) {
  std::size_t ranges = 0;
  for (const ColumnVariable& column : columns) number_of_.push_back(column.range ? ranges++ : 0);
  find_example();
}

bool ColumnSpace::is_active(std::size_t variable, const Architecture& point) const {
  return std::ranges::all_of(columns()[variable].conditions, [&](const ColumnVariable::Condition& condition) {
    const std::size_t parent = condition.parent;
    const double value = columns()[parent].range ? point.numbers[number_of_[parent]] : point.choices[parent];
    return point.choices[parent] != empty_node && std::ranges::count(condition.values, value) > 0;
  });
}

Architecture ColumnSpace::from_columns(const Cells& cells) const {
  Architecture point{Choices(nodes(), empty_node), usual_numbers()};
  for (const std::size_t variable : order_) {
    const ColumnVariable& column = columns()[variable];
    const Value& cell = cells[variable];
    // A word such as "None" is a blank among numbers, unless it is a choice.
    const bool is_blank = cell.blank() && !(cell.is_spelled() && column.find_choice(cell));
    if (!is_active(variable, point) || (is_blank && column.optional)) continue;
    if (is_blank && column.is_size) {
      point.choices[variable] = 0;
      continue;
    }
    if (is_blank)
      fail("{} is blank{}; if it may be, give it `when` or `optional` in the config", column.name,
           column.conditions.empty() ? "" : ", though its condition holds");
    if (!column.range) {
      point.choices[variable] = column.require_choice(cell);
      continue;
    }
    const std::optional<double> stated = cell.number();
    if (!stated) fail("{} must be a number, not {}", column.name, excerpt(cell.text()));
    const double number = point.numbers[number_of_[variable]] = *stated;
    column.range->check(number);
    point.choices[variable] = column.bin_of(number);
  }
  return point;
}

Cells ColumnSpace::cells(const Architecture& architecture) const {
  Cells cells;
  for (std::size_t variable = 0; variable < columns().size(); ++variable) {
    const ColumnVariable& column = columns()[variable];
    const std::int16_t choice = architecture.choices[variable];
    const Value value = column.range ? column.range->value_of(architecture.numbers[number_of_[variable]])
                                     : column.choices[std::max<int>(choice, 0)];
    cells.push_back(choice == empty_node ? Value::blank_of(value.type()) : value);
  }
  return cells;
}

Architecture ColumnSpace::parse(std::string_view text) const {
  if (!trim(text).starts_with('{'))
    fail("{} is not a dict of the variables {}", excerpt(text), listing(headers(), "and"));
  const Json dict = parse_literal(text);
  check_keys(dict, headers(), "the dict");
  Cells cells;
  for (const ColumnVariable& column : columns()) cells.push_back(Value::from_json(dict.value(column.name, Json())));
  return from_columns(cells);
}

std::string ColumnSpace::spell(const Architecture& architecture) const {
  const Cells values = cells(architecture);
  Json dict = Json::object();
  for (std::size_t variable = 0; variable < values.size(); ++variable) {
    if (!values[variable].blank()) dict[columns()[variable].name] = values[variable].json();
  }
  return dump(dict, -1);
}

std::string ColumnSpace::format(const Choices& /*choices*/) const {
  fail("the space {} has no strings for its architectures", name());
}

FeatureTables ColumnSpace::feature_tables() const { return {}; }

std::vector<float> ColumnSpace::graph_features(const Architecture& architecture) const {
  std::vector<float> inputs(nodes() * operations());
  encode(architecture.choices, inputs.data());
  for (std::size_t variable = 0; variable < columns().size(); ++variable) {
    const auto& range = columns()[variable].range;
    if (!range) continue;
    const bool blank = architecture.choices[variable] == empty_node;
    inputs.push_back(blank ? 0 : ColumnFeatures::level(*range, architecture.numbers[number_of_[variable]]));
  }
  return features_.compute(inputs);
}

std::span<const double> ColumnSpace::values_in_bin(std::size_t variable, int bin) const {
  const ColumnVariable& column = columns()[variable];
  return std::ranges::equal_range(column.range->grid, bin, {},
                                  [&](double number) -> int { return column.bin_of(number); });
}

bool ColumnSpace::valid(const Choices& choices) const {
  if (!Space::valid(choices)) return false;
  // A bin may hold some numbers that meet a condition and some that do not, and then it allows both.
  for (std::size_t variable = 0; variable < columns().size(); ++variable) {
    bool may_hold = true;
    bool must_hold = !columns()[variable].optional;
    for (const auto& [parent, values] : columns()[variable].conditions) {
      const std::array<double, 1> choice{static_cast<double>(choices[parent])};
      const bool binned = columns()[parent].range && choices[parent] != empty_node;
      const auto possible = binned ? values_in_bin(parent, choices[parent]) : std::span<const double>(choice);
      const auto meets = [&](double value) {
        return choices[parent] != empty_node && std::ranges::count(values, value) > 0;
      };
      may_hold = may_hold && std::ranges::any_of(possible, meets);
      must_hold = must_hold && std::ranges::all_of(possible, meets);
    }
    if (choices[variable] == empty_node ? must_hold : !may_hold) return false;
  }
  // A constraint on a range may hold for some numbers of its bin, so from_choices() sees to that.
  const auto is_range = [&](std::size_t variable) { return columns()[variable].range.has_value(); };
  return constraints_.all().empty() ||
         std::ranges::all_of(broken_by({choices, usual_numbers()}), [&](const Constraint* broken) {
           return std::ranges::any_of(broken->variables, is_range);
         });
}

Architecture ColumnSpace::with_conditions_met(Architecture point, Rng& rng) const {
  for (const std::size_t variable : order_) {
    const ColumnVariable& column = columns()[variable];
    std::int16_t& choice = point.choices[variable];
    if (!is_active(variable, point) || (choice == empty_node && column.optional)) {
      choice = empty_node;
      if (column.range) point.numbers[number_of_[variable]] = column.range->usual;
    } else if (column.range) {
      choice = column.bin_of(point.numbers[number_of_[variable]]);
    } else if (choice == empty_node) {
      choice = static_cast<std::int16_t>(rng.below(column.levels()));
    }
  }
  return point;
}

Architecture ColumnSpace::from_choices(Choices choices, Numbers /*numbers*/, Rng& rng) const {
  Architecture point{std::move(choices), usual_numbers()};
  for (std::size_t variable = 0; variable < columns().size(); ++variable) {
    if (columns()[variable].range && point.choices[variable] != empty_node)
      point.numbers[number_of_[variable]] = rng.pick(values_in_bin(variable, point.choices[variable]));
  }
  std::optional<Architecture> repaired = ColumnSpace::repair(std::move(point), rng);
  return repaired ? *std::move(repaired) : sample(rng);
}

SpacePtr make_column_space(const SpaceSpec& spec) {
  check_keys(spec.settings, {"variables", "require"}, "a space of columns");
  SpaceSpec own{.name = columns_space, .settings = {{"variables", nullptr}}};
  if (const Strings lines = required_by(spec); !lines.empty()) own.settings["require"] = lines;
  return std::make_shared<ColumnSpace>(
      read_variables(spec.settings.contains("variables") ? spec.settings["variables"] : Json()), own);
}

Strings required_by(const SpaceSpec& spec) {
  const bool has_any = spec.settings.contains("require") && !spec.settings["require"].empty();
  return has_any ? texts_in(spec.settings["require"], "require") : Strings();
}

}  // namespace archcast::space
