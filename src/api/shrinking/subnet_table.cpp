#include "api/shrinking/subnet_table.hpp"

#include <set>

#include "core/error.hpp"
#include "data/label_table.hpp"
#include "io/csv.hpp"
#include "model/regressors/cost_regressor.hpp"
#include "space/subnets.hpp"

namespace archcast::api {
namespace {

constexpr const char* role_column = "role";

std::string role_of(const Subnet& subnet) {
  if (subnet.is_probe) return "probe";
  return subnet.is_timed ? "timed" : "predicted";
}

}  // namespace

data::Frame SubnetTable::of(const Subnets& subnets) const {
  data::Frame table(space_->headers());
  Strings names{data::latency_label, speedup_label};
  for (const Subnet& subnet : subnets) {
    table.add_row(space_->cells(space::architecture_of(*space_, structure_, subnet.plan)));
    for (const auto& entry : subnet.values) {
      if (!position(names, entry.first)) names.push_back(entry.first);
    }
  }
  const auto is_exact = [](const std::string& name) { return std::ranges::count(model::exact_cost_names, name) > 0; };
  std::ranges::stable_partition(names, std::not_fn(is_exact));
  for (const std::string& name : names) {
    const bool has_interval = std::ranges::any_of(subnets, [&](const Subnet& subnet) {
      return subnet.values.contains(name) && subnet.values.at(name).low < subnet.values.at(name).high;
    });
    for (const auto& [ending, member] :
         {std::pair("", &data::Estimate::value), {"_low", &data::Estimate::low}, {"_high", &data::Estimate::high}}) {
      Cells cells;
      for (const Subnet& subnet : subnets) {
        const double value = subnet.values.contains(name) ? subnet.values.at(name).*member : unmeasured;
        cells.push_back(is_exact(name) ? Value(std::round(value), Value::Type::integer) : Value::rounded(value, 7));
      }
      if (has_interval || member == &data::Estimate::value) table.set_column(name + ending, std::move(cells));
    }
  }
  return table;
}

void SubnetTable::write_log(const Path& file, const Subnets& subnets) const {
  data::Frame table = of(subnets);
  Strings roles;
  std::ranges::transform(subnets, std::back_inserter(roles), role_of);
  table.set_column(role_column, roles);
  io::write_csv(file, table);
}

Subnets SubnetTable::read_log(const Path& file) const {
  if (!std::filesystem::exists(file)) return {};
  const data::Frame table = io::read_csv(file, {role_column});
  const Strings variables = space_->headers();
  Subnets subnets;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    Cells cells;
    for (const std::string& variable : variables) cells.push_back(table.cell(row, table.require(variable)));
    const std::string role = table.text(row, table.require(role_column));
    const auto plan = with_place([&] { return table.place(row); },
                                 [&] { return space::plan_of(*space_, structure_, space_->from_columns(cells)); });
    Subnet& subnet = subnets.emplace_back(Subnet{plan, role == "probe", role == "timed"});
    for (const std::string& key : table.keys()) {
      const bool is_end =
          (key.ends_with("_low") || key.ends_with("_high")) && table.find(key.substr(0, key.rfind('_')));
      if (key == role_column || is_end || position(variables, key) || table.text(row, table.find(key)).empty())
        continue;
      const auto number = [&](const std::string& name) {
        return table.number(row, table.find(name) ? table.find(name) : table.find(key));
      };
      subnet.values[key] = {number(key), number(key + "_low"), number(key + "_high")};
    }
    if (std::isnan(subnet[measure::distortion_label]) || (!subnet.is_probe && !(subnet[data::latency_label] > 0)))
      fail("{}: it lacks the subnet's distortion or latency", table.place(row));
  }
  return subnets;
}

}  // namespace archcast::api
