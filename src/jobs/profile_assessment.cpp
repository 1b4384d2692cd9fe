#include "jobs/profile_assessment.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.hpp"
#include "core/log.hpp"
#include "io/csv.hpp"
#include "stats/ridge.hpp"

namespace archcast {
namespace {

std::string file_name(Level level) { return fmt::format("split-{}.csv", table_of(level).name); }

/// The measured rows of one level, with repeats averaged.
std::vector<Measurement> pooled(const Profile& profile, const Indices& rows, Level level, std::size_t label) {
  std::map<std::tuple<std::string, std::string, long, int, std::vector<Layer>>, std::pair<std::size_t, int>> places;
  std::vector<Measurement> result;
  for (const std::size_t at : rows) {
    const Measurement& row = profile.rows[at];
    if (row.level != level || std::isnan(row.values[label])) continue;
    auto& [place, count] =
        places.try_emplace({row.device(), row.network, row.position, row.resolution, row.layers}, result.size(), 0)
            .first->second;
    if (count == 0) result.push_back(row);
    result[place].values[label] += (row.values[label] - result[place].values[label]) / ++count;
  }
  return result;
}

/// Log MACs, and unless `macs_only`, the other log costs and each operator's share of the layers.
std::vector<double> baseline_inputs(const Measurement& row, bool macs_only) {
  Costs costs;
  double outputs = 0;
  std::vector<double> inputs(op_names.size());
  for (const Layer& layer : row.layers) {
    costs += layer;
    outputs += layer.outputs();
    inputs[static_cast<int>(layer.op)] += 1.0 / row.layers.size();
  }
  if (macs_only) return {std::log(costs.macs + outputs)};
  for (const double size :
       {costs.macs, costs.parameters, costs.traffic, costs.depthwise_macs, outputs, 1.0 * row.layers.size()})
    inputs.push_back(std::log1p(size));
  return inputs;
}

/// A model for each device. Empty if some device has too few rows to fit one.
std::vector<double> predict_baseline(const std::vector<Measurement>& learned, const std::vector<Measurement>& rows,
                                     std::size_t label, bool macs_only) {
  std::map<std::string, std::pair<std::vector<double>, std::vector<double>>> data;
  for (const Measurement& row : learned) {
    auto& [x, y] = data[row.device()];
    std::ranges::copy(baseline_inputs(row, macs_only), std::back_inserter(x));
    y.push_back(std::log(std::max(row.values[label], 1e-9)));
  }
  std::map<std::string, Ridge> models;
  std::vector<double> predicted;
  for (const Measurement& row : rows) {
    const auto& [x, y] = data[row.device()];
    if (y.size() < 2) return {};
    predicted.push_back(
        std::exp(models.try_emplace(row.device(), x, y).first->second.predict(baseline_inputs(row, macs_only))));
  }
  return predicted;
}

struct Judged {
  std::string kind;
  std::vector<Measurement> rows;
  std::vector<Estimate> estimates;
};

HeldOut held_out(const Judged& judged, std::size_t label, const std::vector<Measurement>& learned) {
  HeldOut result{.label = std::string(profile_labels[label]),
                 .context = "hardware",
                 .higher_is_better = false,
                 .logarithmic = true,
                 .kind = judged.kind};
  std::map<std::pair<std::string, std::vector<Layer>>, std::size_t> clusters;
  for (std::size_t at = 0; at < judged.rows.size(); ++at) {
    const Measurement& row = judged.rows[at];
    const Estimate& estimate = judged.estimates[at];
    result.model.add(row.values[label], estimate.value, estimate.low, estimate.high);
    result.groups.push_back(row.device());
    result.clusters.push_back(
        clusters.try_emplace({row.network, row.network.empty() ? row.layers : std::vector<Layer>()}, clusters.size())
            .first->second);
    if (row.level == Level::network) result.baselines["sum"].push_back(estimate.sum);
  }
  for (const auto& [name, macs_only] : {std::pair("macs", true), {"ridge", false}}) {
    auto predicted = predict_baseline(learned, judged.rows, label, macs_only);
    if (!predicted.empty()) result.baselines[name] = std::move(predicted);
  }
  return result;
}

}  // namespace

std::map<std::string, std::string> format_saved_profile(const Profile& profile, const Split& split) {
  std::map<std::string, std::string> files;
  std::ptrdiff_t first = 0;
  for (const Level level : levels) {
    const auto end = first + static_cast<std::ptrdiff_t>(profile.table(level).rows());
    if (end == first) continue;
    Table table =
        canonical_profile(profile.table(level), level, {profile.rows.begin() + first, profile.rows.begin() + end});
    set_parts(table, {split.parts.begin() + first, split.parts.begin() + end});
    files[file_name(level)] = format_csv(table);
    first = end;
  }
  return files;
}

std::optional<SavedProfile> read_saved_profile(const RunFolder& folder) {
  Database database;
  Split split{folder.identity().value("profile_held_out_by", "")};
  for (const Level level : levels) {
    if (!std::filesystem::exists(folder.path() / file_name(level))) continue;
    const Table& table = database.*table_of(level).table = read_csv(folder.path() / file_name(level), {"split"});
    std::ranges::copy(parse_parts(table), std::back_inserter(split.parts));
  }
  if (split.parts.empty()) return std::nullopt;
  return SavedProfile{Profile(std::move(database)), split};
}

std::vector<Evaluation> assess_profile(const LayerInference& inference, const Profile& profile, const Indices& rows,
                                       const SavedProfile* learned, std::uint64_t seed) {
  std::vector<Evaluation> evaluations;
  for (const Level level : levels) {
    for (const std::string& name : inference.labels()) {
      const std::size_t label = std::ranges::find(profile_labels, name) - profile_labels.begin();
      if (level != Level::layer && label != 0) continue;
      Judged all{table_of(level).name, pooled(profile, rows, level, label)};
      const std::size_t unknown = std::erase_if(
          all.rows, [&](const Measurement& row) { return !inference.knows(row) || !inference.output(name, row); });
      if (unknown > 0)
        warn("{} of {} cannot be judged, as no {} was learned for their hardware", count_of(unknown, "row"), all.kind,
             name);
      if (all.rows.empty()) continue;
      all.estimates = inference.predict(name, all.rows);
      const auto taught = learned == nullptr ? std::vector<Measurement>()
                                             : pooled(learned->profile, learned->split.learned(), level, label);
      evaluations.push_back(evaluate(held_out(all, label, taught), seed));

      Judged unseen{"unseen_layers"};
      for (std::size_t at = 0; at < all.rows.size() && level == Level::layer; ++at) {
        if (all.estimates[at].measured) continue;
        unseen.rows.push_back(all.rows[at]);
        unseen.estimates.push_back(all.estimates[at]);
      }
      if (!unseen.rows.empty() && unseen.rows.size() < all.rows.size())
        evaluations.push_back(evaluate(held_out(unseen, label, taught), seed));
    }
  }
  return evaluations;
}

}  // namespace archcast
