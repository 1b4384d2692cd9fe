#include "api/result_columns.hpp"

#include "core/parallel.hpp"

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

void add_graph_costs(data::Frame& table, const space::Space& space, std::span<const space::Architecture> architectures,
                     const Runner& runner) {
  if (!space.has_points() || !space.is_timed_by_graphs()) return;
  const std::vector<bool> has_graph = space.prepare_graphs(architectures, runner);
  std::vector<Cells> costs(3, Cells(architectures.size(), Value::blank_of(Value::Type::integer)));
  parallel_for(architectures.size(), runner.threads, [&](std::size_t row) {
    if (!has_graph[row]) return;
    const graph::GraphPtr graph = space.graph_of(architectures[row]);
    const std::array own{graph->macs(), graph->parameters, graph->kv_cache_bytes};
    for (std::size_t cost = 0; cost < own.size(); ++cost) costs[cost][row] = Value(own[cost], Value::Type::integer);
  });
  const Strings names{"macs", "params", "kv_cache_bytes"};
  for (std::size_t cost = 0; cost < (space.generates_tokens() ? 3 : 2); ++cost) {
    if (!table.find(names[cost])) table.set_column(names[cost], std::move(costs[cost]));
  }
}

void add_subnets(data::Frame& table, const space::Space& space, std::span<const space::Architecture> architectures) {
  Cells cells;
  for (const space::Architecture& architecture : architectures)
    cells.emplace_back(space.subnet_arguments(architecture));
  if (!std::ranges::all_of(cells, &Value::blank)) table.set_column("subnet", std::move(cells));
}

}  // namespace archcast::api
