#include "api/study/trial_columns.hpp"

#include <cmath>

#include "core/error.hpp"
#include "data/label_table.hpp"
#include "data/network_rows.hpp"
#include "data/variable_columns.hpp"

namespace archcast::api {

bool is_reserved_label(const space::Space& space, const std::string& label) {
  const Strings variables = space::variable_names(space.spec());
  return label.empty() || position(bookkeeping_columns(), label) || position(data::subject_columns(), label) ||
         std::ranges::count(variables, label, data::column_key) > 0 ||
         std::ranges::count(variables, label, data::variable_key) > 0;
}

const Strings& bookkeeping_columns() {
  static const Strings columns = [] {
    Strings all{number_column, "state", seconds_column, steps_taken_column, best_step_column, "space"};
    all.insert(all.end(), space::model_input_columns.begin(), space::model_input_columns.end());
    return all;
  }();
  return columns;
}

int step_number(double step) {
  if (!(step >= 0 && step <= most_steps) || step != std::floor(step))
    fail("a step must be a whole number that is not negative, and is {}",
         std::isnan(step) ? "no number" : format_number(step));
  return static_cast<int>(step);
}

search::Reading reading_in(const data::Frame& table, std::size_t row, const std::vector<data::LabelSpec>& labels) {
  const std::size_t steps = table.require(step_column);
  const double step = table.number(row, steps);
  search::Reading reading{with_place([&] { return table.place(row, steps); }, [&] { return step_number(step); }),
                          table.number(row, table.find(seconds_column))};
  for (const data::LabelSpec& label : labels) {
    const data::Frame::Column column = table.find(label.name);
    if (column && !table.cell(row, column).blank() && !data::spells_non_finite(table.text(row, column)))
      reading.labels[label.name] = data::parse_label_cell(table, row, *column, label);
  }
  return reading;
}

}  // namespace archcast::api
