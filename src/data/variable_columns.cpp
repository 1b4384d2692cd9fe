#include "data/variable_columns.hpp"

#include <cmath>

#include "core/error.hpp"

namespace archcast::data {

namespace {

/// Tables often have a 0 for a layer that is not there.
bool is_unset(const Value& cell) { return cell.blank() || cell.number() == 0; }

}  // namespace

Frame::Column find_variable(const Frame& table, const std::string& name) {
  const Frame::Column column = table.find(variable_key(name));
  return column ? column : table.find(name);
}

VariableColumns::VariableColumns(const Frame& table, const space::Space& space) : table_(table), space_(space) {
  for (const space::ColumnVariable& variable : space.columns()) {
    const Frame::Column column = columns_.emplace_back(find_variable(table, variable.name));
    if (!column && !variable.optional && !variable.is_size && variable.conditions.empty()) table.require(variable.name);
  }
}

space::Architecture VariableColumns::read(std::size_t row) const {
  Cells cells;
  cells.reserve(columns_.size());
  for (const Frame::Column column : columns_) cells.push_back(table_.cell(row, column));
  return with_place([&] { return table_.place(row); }, [&] { return space_.from_columns(cells); });
}

std::vector<space::Architecture> VariableColumns::read_all(const Runner& runner) const {
  std::vector<space::Architecture> points;
  for (std::size_t row = 0; row < table_.rows(); ++row) points.push_back(read(row));
  for (std::size_t variable = 0; variable < columns_.size(); ++variable) {
    Indices inactive;
    for (std::size_t row = 0; row < table_.rows(); ++row) {
      if (points[row].choices[variable] == space::empty_node && !is_unset(table_.cell(row, columns_[variable])))
        inactive.push_back(row);
    }
    if (!inactive.empty())
      runner.warn("{}: the variable's condition does not hold, so its value is passed over ({})",
                  table_.place(inactive.front(), columns_[variable]), count_of(inactive.size(), "such row"));
  }
  return points;
}

bool VariableColumns::holds(std::size_t row) const {
  if (columns_.empty()) return true;
  try {
    const space::Architecture point = read(row);
    return std::ranges::none_of(first_indices(columns_.size()), [&](std::size_t variable) {
      return point.choices[variable] == space::empty_node && !is_unset(table_.cell(row, columns_[variable]));
    });
  } catch (const UserError&) {
    return false;
  }
}

Frame::Column VariableColumns::beyond_space(std::size_t row) const {
  for (std::size_t at = 0; at < columns_.size(); ++at) {
    const space::ColumnVariable& variable = space_.columns()[at];
    const Value& cell = table_.cell(row, columns_[at]);
    const std::optional<double> number = cell.number();
    if (variable.range ? number && (*number < variable.range->least || *number > variable.range->most)
                       : !cell.blank() && !variable.find_choice(cell))
      return columns_[at];
  }
  return std::nullopt;
}

void read_known_features(const Frame& table, const Strings& names, std::vector<Subject>& subjects) {
  Indices columns;
  for (const std::string& name : names) columns.push_back(table.require(name));
  for (std::size_t row = 0; row < subjects.size() && !names.empty(); ++row) {
    auto& known = subjects[row].architecture.known;
    space::KnownFeatures values = known ? *known : space::KnownFeatures();
    for (std::size_t at = 0; at < names.size(); ++at) {
      const double value = values[names[at]] = table.number(row, columns[at]);
      if (std::isnan(value))
        fail("{}: it is blank, and a column of data.features must be known for every row",
             table.place(row, columns[at]));
    }
    known = std::make_shared<space::KnownFeatures>(std::move(values));
  }
}

}  // namespace archcast::data
