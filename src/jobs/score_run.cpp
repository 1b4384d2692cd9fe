#include "jobs/score_run.hpp"

#include <numeric>

#include "core/error.hpp"
#include "data/frequencies.hpp"
#include "io/csv.hpp"
#include "search/generator.hpp"

namespace archcast {
namespace {

std::vector<Architecture> parse_architectures(const Table& table, const Space& space) {
  auto subjects = parse_subjects(table, space);
  fill_resolutions(subjects, usual_resolution(subjects, space));
  std::vector<Architecture> architectures;
  architectures.reserve(subjects.size());
  for (Subject& subject : subjects) architectures.push_back(std::move(subject.architecture));
  return architectures;
}

/// By operations, so that no architecture is on both sides at two resolutions.
std::vector<Part> split_architectures(const std::vector<Architecture>& architectures, const RunConfig& config,
                                      std::vector<Part> fixed) {
  Strings groups;
  groups.reserve(architectures.size());
  for (const Architecture& architecture : architectures) {
    const std::int64_t name = fingerprint_of(architecture.ops);
    groups.emplace_back(reinterpret_cast<const char*>(&name), sizeof name);
  }
  return split_groups(groups, groups, config.split, config.seed, std::move(fixed));
}

std::vector<Architecture> sample_space(const RunConfig& config, const Space& space) {
  Rng rng(mix_seed(config.seed, 1));
  std::vector<Architecture> samples(config.score_samples);
  for (Architecture& sample : samples) {
    sample = space.sample(rng);
    if (!config.score_resolutions.empty()) sample.resolution = rng.pick(config.score_resolutions);
  }
  return samples;
}

}  // namespace

std::pair<ScoreData, std::string> gather_score_data(const RunConfig& config, const std::vector<Part>& parts) {
  const SpacePtr space = make_space(config.space);
  const bool sampled = config.table.empty() || config.score_source == ScoreSource::space;
  std::vector<Architecture> all;
  std::vector<Part> split;
  if (sampled) {
    // Samples are independent draws, so they are split by position. A small space then has all its members in training.
    all = sample_space(config, *space);
    split.assign(all.size(), Part::train);
    const std::size_t held_out = std::min<std::size_t>(all.size() / 10, 2000);
    std::fill_n(std::fill_n(split.begin(), held_out, Part::test), held_out, Part::valid);
  } else {
    const Table table = read_label_table(config.table, config.space, config.read);
    all = parse_architectures(table, *space);
    const bool by_table = parts.empty() && table.find("split") && position({"auto", "table"}, config.split.by);
    split = split_architectures(all, config, by_table ? parse_parts(table) : parts);
  }

  // An architecture that stands in several rows of a label table is one example.
  std::vector<std::size_t> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  if (!sampled && !parts.empty()) {
    std::ranges::stable_sort(order, {}, [&](std::size_t row) { return std::tie(all[row], split[row]); });
    order.erase(
        std::ranges::unique(order, {}, [&](std::size_t row) -> const Architecture& { return all[row]; }).begin(),
        order.end());
  }
  ScoreData data{config.space};
  std::string text = "arch,resolution,split\n";
  for (const std::size_t row : order) {
    if (split[row] == Part::unused) continue;
    if (!sampled || split[row] == Part::test)
      text += format_csv_row({space->format(all[row].ops), std::to_string(all[row].resolution),
                              std::string(part_names[static_cast<int>(split[row])])});
    (split[row] == Part::train ? data.train : (split[row] == Part::valid ? data.valid : data.test))
        .push_back(std::move(all[row]));
  }
  if (data.train.size() < 2)
    fail("{}: too few rows: the score model has {} to train on",
         sampled ? "score.samples" : config.table.front().string(), count_of(data.train.size(), "architecture"));
  return {std::move(data), std::move(text)};
}

std::optional<Outcome> judge_score_model(const Path& run, const Path& table, const ComputeOptions& compute,
                                         std::uint64_t seed) {
  Generator generator(RunFolder::find_export(run, "score"), compute);
  Table rows;
  if (!table.empty()) {
    rows = read_label_table({table}, generator.info().space);
  } else if (std::filesystem::exists(run / score_split_name)) {
    rows = read_csv(run / score_split_name, {"arch"});
    rows = rows.select(Split{.parts = parse_parts(rows)}.rows(Part::test));
  }
  if (rows.empty()) return std::nullopt;
  const ScoreLoss loss = generator.loss(parse_architectures(rows, generator.space()), seed);
  return Outcome{
      fmt::format("score model: loss {:.4g} on {}, against {:.4g} with independent nodes\n", loss.model,
                  count_of(rows.rows(), table.empty() ? "held-out architecture" : "architecture"), loss.independent),
      {{"rows", rows.rows()}, {"loss", loss.model}, {"baselines", {{"independent", {{"loss", loss.independent}}}}}}};
}

}  // namespace archcast
