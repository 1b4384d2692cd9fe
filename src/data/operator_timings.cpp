#include "data/operator_timings.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.hpp"
#include "data/conditions.hpp"
#include "data/network_rows.hpp"
#include "data/operator_table.hpp"
#include "graph/builder.hpp"
#include "graph/fusion.hpp"
#include "graph/onnx_files.hpp"

namespace archcast::data {
namespace {

/// A profiler reports 0 for a kernel that is shorter than its clock's tick.
constexpr double shortest_ms = 0.0005;

Part part_of(const Frame& table, std::size_t row) {
  const auto column = table.find("split");
  if (table.text(row, column).empty()) return Part::train;
  return with_place([&] { return table.place(row, column); }, [&] { return parse_part(table.text(row, column)); });
}

class TimingParser {
 public:
  explicit TimingParser(const Frame& table) : table_(table), kernels_(parse_kernels(table)), conditions_(table) {}

  /// The timed rows of each network and hardware.
  std::vector<Indices> profiles() const {
    std::map<std::tuple<std::string, std::string, std::string, Context>, Indices> groups;
    for (std::size_t row = 0; row < table_.rows(); ++row) {
      if (!std::isnan(table_.number(row, time_)))
        groups[{table_.source(row), table_.text(row, network_),
                inputs_key(table_, row) + table_.text(row, table_.find(call_column)), context_of(row)}]
            .push_back(row);
    }
    std::vector<Indices> result;
    for (auto& entry : groups) result.push_back(std::move(entry.second));
    return result;
  }

  /// False if the rows are not a profile of that network.
  bool add_matched(const Indices& rows, const graph::GraphPtr& network) {
    // Rows with the same name and sizes are repeats.
    std::map<Strings, std::size_t> positions;
    std::vector<graph::Kernel> kernels;
    std::vector<std::vector<double>> times;
    for (const std::size_t row : rows) {
      const std::string& name = kernels_[row].name;
      const std::size_t at = name.empty()
                                 ? kernels.size()
                                 : positions.try_emplace(kernel_cells(kernels_[row]), kernels.size()).first->second;
      if (at == kernels.size()) kernels.push_back(kernels_[row]);
      times.resize(kernels.size());
      times[at].push_back(table_.number(row, time_));
    }
    const std::vector<graph::FusedGroup> groups = graph::find_fusions(*network, kernels);
    for (const graph::FusedGroup& group : groups) {
      double sum = 0;
      for (const std::size_t kernel : group.kernels) sum += mean(times[kernel]);
      add(rows.front(), {network, group.operators}, sum);
    }
    return !groups.empty();
  }

  void add_alone(const Indices& rows) {
    for (const std::size_t row : rows) {
      std::optional<graph::Graph> network = graph::graph_of(kernels_[row]);
      all_ms += table_.number(row, time_);
      if (network) {
        add(row, {std::make_shared<graph::Graph>(std::move(*network)), {0}}, table_.number(row, time_));
      } else {
        left_out.push_back(row);
        left_out_ms += table_.number(row, time_);
      }
    }
  }

  std::vector<OperatorTiming> timings;
  Indices left_out;
  double left_out_ms = 0;
  double all_ms = 0;  ///< Of the rows that stand alone.

 private:
  Context context_of(std::size_t row) const {
    return {.hardware = table_.text(row, hardware_), .conditions = conditions_.of(row)};
  }

  void add(std::size_t row, graph::OperatorGroup group, double latency_ms) {
    const std::string& name = table_.text(row, network_);
    timings.push_back({std::move(group), context_of(row),
                       graph::names_onnx_file(name) ? network_name(network_path(table_, row, *network_)) : name,
                       std::max(latency_ms, shortest_ms), true, part_of(table_, row)});
  }

  const Frame& table_;
  std::vector<graph::Kernel> kernels_;
  ConditionColumns conditions_;
  Frame::Column network_ = table_.find("network");
  Frame::Column hardware_ = table_.find("hardware");
  Frame::Column time_ = table_.find(latency_label);
};

}  // namespace

std::vector<OperatorTiming> parse_operator_timings(Frame table, const Runner& runner) {
  if (table.empty()) return {};
  separate_profile_conditions(table);
  TimingParser parser(table);
  const auto column = table.find("network");
  std::vector<Indices> of_files;
  Indices firsts;
  for (const Indices& rows : parser.profiles()) {
    if (graph::names_onnx_file(table.text(rows.front(), column))) {
      of_files.push_back(rows);
      firsts.push_back(rows.front());
    } else {
      parser.add_alone(rows);
    }
  }
  const auto networks =
      firsts.empty() ? std::vector<space::Architecture>() : read_networks(table.select(firsts), *column, runner);
  for (std::size_t at = 0; at < networks.size(); ++at) {
    if (parser.add_matched(of_files[at], networks[at].graph)) continue;
    runner.warn(
        "{}: this profile does not fit {}, so its kernels are learned from one by one. If that file has another batch "
        "or is another model, any whole timing of it is wrong too",
        table.place(firsts[at]), networks[at].graph->file.string());
    parser.add_alone(of_files[at]);
  }
  if (!parser.left_out.empty())
    runner.warn(
        "{}: the cost of {} is not known from its type and shapes, so it is not learned from ({}, with {:.0f}% of the "
        "time). Given the ONNX file that was profiled, those are too; docs/onnx.md shows how",
        table.place(parser.left_out.front()), excerpt(table.text(parser.left_out.front(), table.find("operator"))),
        count_of(parser.left_out.size(), "such operator"),
        100 * parser.left_out_ms / std::max(parser.all_ms, shortest_ms));
  return std::move(parser.timings);
}

std::vector<OperatorTiming> operator_timings_of(const Profile& profile) {
  std::map<std::string, std::set<std::string>> backends;
  for (const Measurement& row : profile.rows) backends[row.hardware].insert(row.backend);
  std::vector<OperatorTiming> timings;
  for (const Measurement& row : profile.rows) {
    if (std::isnan(row.values[latency_slot])) continue;
    const Frame& table = profile.table(row.level);
    graph::OperatorGroup group{std::make_shared<graph::Graph>(graph::graph_of(row.layers))};
    for (int at = 0; at < group.graph->operators.size(); ++at) group.operators.push_back(at);
    // The timings that share a network's name are added up in cross-validation, so only its layers get that name.
    timings.push_back({std::move(group),
                       {.hardware = backends[row.hardware].size() > 1 ? row.device() : row.hardware},
                       row.level == Level::layer ? row.network : "",
                       row.values[latency_slot],
                       false,
                       part_of(table, row.row)});
  }
  return timings;
}

}  // namespace archcast::data
