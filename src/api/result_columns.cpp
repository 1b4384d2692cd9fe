#include "api/result_columns.hpp"

#include <cmath>
#include "data/label_table.hpp"

namespace archcast::api {

data::Frame table_of(const space::Space& space, std::span<const space::Architecture> architectures, const Path& out) {
  data::Frame table = data::architecture_table(space, architectures, out);
  data::name_space(table, space);
  return table;
}

void add_estimates(data::Frame& table, const std::string& label, const data::Estimates& estimates) {
  for (const auto& [ending, member] :
       {std::pair("_pred", &data::Estimate::value), {"_lo", &data::Estimate::low}, {"_hi", &data::Estimate::high}}) {
    Cells cells;
    cells.reserve(estimates.size());
    for (const data::Estimate& estimate : estimates) cells.emplace_back(estimate.*member);
    table.set_column(label + ending, std::move(cells));
  }
}

void add_outside_marks(data::Frame& table, const std::string& label, const data::Estimates& estimates) {
  Cells marks;
  marks.reserve(estimates.size());
  for (const data::Estimate& estimate : estimates)
    marks.push_back(std::isnan(estimate.value) ? Value::blank_of(Value::Type::integer)
                                               : Value(estimate.outside ? 1 : 0));
  table.set_column(label + "_outside", std::move(marks));
}

void add_costs(data::Frame& table, const std::string& name, const data::Estimates& costs) {
  Cells cells;
  for (const data::Estimate& cost : costs) cells.emplace_back(std::llround(cost.value));
  table.set_column(name, std::move(cells));
}

void add_subnets(data::Frame& table, const space::Space& space, std::span<const space::Architecture> architectures) {
  Cells cells;
  for (const space::Architecture& architecture : architectures)
    cells.emplace_back(space.subnet_arguments(architecture));
  if (!std::ranges::all_of(cells, &Value::blank)) table.set_column("subnet", std::move(cells));
}

}  // namespace archcast::api
