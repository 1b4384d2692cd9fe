#include "cli/commands/inspection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_set>

#include "cli/commands/inspection_onnx.hpp"
#include "cli/console.hpp"
#include "data/conditions.hpp"
#include "data/dataset.hpp"

#include "core/random.hpp"
#include "data/hidden_conditions.hpp"
#include "data/label_table.hpp"
#include "data/profile.hpp"
#include "data/serial.hpp"
#include "eval/metrics.hpp"
#include "report/page.hpp"

namespace archcast::cli {
namespace {

void inspect_labels(const data::Dataset& data, const space::Space& space, Outcome& outcome) {
  std::unordered_set<std::uint64_t> architectures(data.subjects.size());
  std::set<int> resolutions;
  for (const data::Subject& subject : data.subjects) {
    architectures.insert(fingerprint(data::split_identity(space, subject.architecture)));
    const auto index = space.resolution_index();
    if (index && subject.architecture.numbers[*index] != space::unstated)
      resolutions.insert(space.resolution(subject.architecture.numbers));
  }
  outcome.json.update({{"rows", data.subjects.size()},
                       {"architectures", architectures.size()},
                       {"space", space.name()},
                       {"resolutions", resolutions},
                       {"labels", Json::object()}});
  outcome.text += fmt::format("{} of {} that fit {}", count_of(data.subjects.size(), "row"),
                              count_of(architectures.size(), "distinct architecture"), space.name());
  if (!resolutions.empty())
    outcome.text += fmt::format(", at {} from {} to {}", count_of(resolutions.size(), "resolution"),
                                *resolutions.begin(), *resolutions.rbegin());
  outcome.text += '\n';

  report::Grid grid{{"", "distinct", "repeats", "least", "median", "most"}};
  for (std::size_t label = 0; label < data.labels.size(); ++label) {
    const std::string& name = data.labels[label].name;
    auto groups = data.observations(label, data.all_rows());
    if (groups.size() > 30) {
      std::vector<data::Observation> all;
      for (const auto& group : groups) all.insert(all.end(), group.second.begin(), group.second.end());
      groups = {{fmt::format("all {}", groups.size()), all}};
    }
    for (const auto& [context, observations] : groups) {
      std::vector<double> values;
      int repeats = 0;
      for (const data::Observation& observation : observations) {
        values.push_back(observation.value);
        repeats += observation.repeats.empty() ? 0 : observation.repeats.size() - 1;
      }
      const std::array range{quantile(values, 0), quantile(values, 0.5), quantile(values, 1)};
      grid.push_back({context.empty() ? name : fmt::format("{} on {}", name, context), std::to_string(values.size()),
                      std::to_string(repeats), report::figure(range[0]), report::figure(range[1]),
                      report::figure(range[2])});
      outcome.json["labels"][name][context] = {{"distinct", values.size()},
                                               {"repeats", repeats},
                                               {"least", range[0]},
                                               {"median", range[1]},
                                               {"most", range[2]}};
    }
  }
  if (grid.size() > 1) outcome.text += report::render_text(grid);
}

void inspect_features(const data::ClassFeatures& features, Outcome& outcome) {
  outcome.json["features"] = {
      {"classes", features.size()}, {"images", features.offsets.back()}, {"extractor", features.extractor}};
  outcome.text += fmt::format("{} with {}, as features {} wide from {} ({})\n", count_of(features.size(), "class"),
                              count_of(features.offsets.back(), "image"), features.extractor.width,
                              features.extractor.name, features.extractor.preprocessing);
}

/// A row for each device and operator, or each device's blocks or networks.
void inspect_coverage(const std::vector<data::Measurement>& rows, const char* name, Outcome& outcome) {
  std::map<std::pair<std::string, std::string>, std::vector<const data::Measurement*>> groups;
  for (const data::Measurement& row : rows) {
    const graph::Layer* layer = row.level == data::Level::layer ? row.layers.data() : nullptr;
    const std::string_view kind =
        layer == nullptr ? "all" : (layer->depthwise() ? "depthwise" : graph::op_names[static_cast<int>(layer->op)]);
    groups[{row.device(), std::string(kind)}].push_back(&row);
  }
  report::Grid grid{{"", "rows", "distinct", "timed", "with power", "with memory", "least ms", "most ms"}};
  Json& json = outcome.json[name] = {{"rows", rows.size()}};
  for (const auto& [key, members] : groups) {
    std::set<std::pair<std::string, std::vector<graph::Layer>>> distinct;
    std::array<std::vector<double>, 3> values;
    for (const data::Measurement* row : members) {
      distinct.emplace(row->layers.empty() ? row->network : "", row->layers);
      for (std::size_t label = 0; label < values.size(); ++label) {
        if (!std::isnan(row->values[label])) values[label].push_back(row->values[label]);
      }
    }
    Strings& line = grid.emplace_back(Strings{key.first + (key.second == "all" ? "" : ' ' + key.second)});
    for (const std::size_t count : {members.size(), distinct.size(), values[data::latency_slot].size(),
                                    values[data::power_slot].size(), values[data::memory_slot].size()})
      line.push_back(std::to_string(count));
    line.insert(line.end(), {report::figure(quantile(values[data::latency_slot], 0)),
                             report::figure(quantile(values[data::latency_slot], 1))});
    json["hardware"][key.first][key.second] = {{"rows", members.size()},
                                               {"distinct", distinct.size()},
                                               {"latency_ms", values[data::latency_slot].size()},
                                               {"power_w", values[data::power_slot].size()},
                                               {"memory_mb", values[data::memory_slot].size()}};
  }
  outcome.text += fmt::format("{} of {}\n{}", count_of(rows.size(), "row"), name, report::render_text(grid));
}

/// Values that a slip of units or a disturbed measurement would explain.
void find_suspicious(const data::Frame& table, const std::vector<data::Measurement>& rows, Strings& found) {
  std::map<std::tuple<std::string, std::string, std::vector<graph::Layer>>, std::vector<double>> repeats;
  std::map<std::string, std::vector<double>> rates;  // MACs a millisecond
  const auto key_of = [](const data::Measurement& row) {
    return std::tuple(row.device(), row.layers.empty() ? row.network : "", row.layers);
  };
  const auto rate_of = [](const data::Measurement& row) {
    return row.level == data::Level::layer ? row.layers.front().macs() / row.values[data::latency_slot] : 0;
  };
  for (const data::Measurement& row : rows) {
    if (!std::isnan(row.values[data::latency_slot])) repeats[key_of(row)].push_back(row.values[data::latency_slot]);
    if (rate_of(row) > 0) rates[row.device()].push_back(rate_of(row));
  }
  std::map<std::string, double> fast;
  for (const auto& [device, values] : rates) fast[device] = values.size() < 20 ? INFINITY : quantile(values, 0.9);
  for (auto& entry : repeats) entry.second = {quantile(entry.second, 0.5)};
  const auto spread = table.find("spread_ms");
  for (const data::Measurement& row : rows) {
    const double time = row.values[data::latency_slot];
    if (std::isnan(time)) continue;
    const double usual = repeats[key_of(row)].front();
    std::string why;
    if (parse_number(table.text(row.row, spread)).value_or(0) > time) why = "its spread is larger than its time";
    if (time > 2 * usual || time < usual / 2)
      why = fmt::format("it took {:.4g} ms, and its repeats {:.4g} ms", time, usual);
    if (rate_of(row) > 30 * fast[row.device()])
      why = "it ran over 30 times as fast as this hardware's fast layers; is it in seconds?";
    if (rate_of(row) > 2e12) why = "it ran faster than any chip can; is it in seconds?";
    if (row.values[data::power_slot] > 2000)
      why = fmt::format("it drew {} W; is that in mW?", row.values[data::power_slot]);
    if (!why.empty()) found.push_back(fmt::format("{}: {}", table.place(row.row), why));
  }
}

}  // namespace

Outcome inspect(const data::Database& database, const space::SpacePtr& space) {
  Outcome outcome{"", Json::object()};
  Strings suspicious;
  if (!database.labels.empty()) {
    data::Frame table = database.labels;
    data::Dataset dataset = data::parse_dataset(table, space, {}, {});
    data::separate_conditions(table, dataset, {});
    if (const auto message = data::find_hidden_condition(table, dataset)) suspicious.push_back(with_flags(*message));
    if (space->has_points() || !dataset.labels.empty()) inspect_labels(dataset, *space, outcome);
    if (space->is_timed_by_graphs()) inspect_networks(dataset, outcome);
  }
  for (const data::Level level : data::levels) {
    const data::Frame& table = database.*data::table_of(level).table;
    if (table.empty()) continue;
    const auto rows = data::parse_measurements(table, level);
    inspect_coverage(rows, data::table_of(level).name, outcome);
    find_suspicious(table, rows, suspicious);
  }
  if (!database.operators.empty()) inspect_operators(database.operators, outcome);
  if (database.features) inspect_features(*database.features, outcome);

  outcome.json["suspicious"] = suspicious;
  if (!suspicious.empty())
    outcome.text += count_of(suspicious.size(), "suspicious row") +
                    (suspicious.size() > 10 ? "; the first ten (--json lists all):\n" : ":\n");
  suspicious.resize(std::min<std::size_t>(suspicious.size(), 10));
  for (const auto& line : suspicious) outcome.text += "  " + line + '\n';
  outcome.json["left_out"] = database.left_out;
  for (const auto& [reason, count] : database.left_out)
    outcome.text += fmt::format("Left out {}: {}\n", count_of(count, "record"), reason);
  return outcome;
}

}  // namespace archcast::cli
