#pragma once

// Made-up things to learn, whose truth a test knows.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "data/dataset.hpp"
#include "eval/metrics.hpp"
#include "gp/process.hpp"
#include "space/features.hpp"

namespace archcast {

/// y = sin(2 x0) + x1 / 2 with noise of deviation 0.05, on four standard normal columns plus `shift`.
inline gp::Samples sine_samples(int count, std::uint64_t seed, double shift = 0) {
  Rng rng(seed);
  gp::Samples samples{gp::FeatureMatrix(count, 4), gp::Vector(count)};
  for (int row = 0; row < count; ++row) {
    for (float& value : samples.features.row(row)) value = static_cast<float>(rng.normal() + shift);
    samples.targets[row] =
        std::sin(2 * samples.features(row, 0)) + (0.5 * samples.features(row, 1)) + (0.05 * rng.normal());
  }
  return samples;
}

/// A space unlike the built-in ones. It has no resolution but a real variable, each architecture has its own edges, and
/// a feature comes from those.
class WiredSpace final : public space::Space {
 public:
  static constexpr int node_count = 4;

  WiredSpace() : space::Space({"wired"}, make_shape()) {}

  /// After the nodes, there is a choice of 0 or 1 for each pair of them.
  static space::Arcs edges(const space::Architecture& architecture) {
    space::Arcs arcs;
    int choice = node_count;
    for (int from = 0; from < node_count; ++from) {
      for (int to = from + 1; to < node_count; ++to) {
        if (architecture.choices[choice++] == 1) arcs.emplace_back(from, to);
      }
    }
    return arcs;
  }

  space::Architecture parse(std::string_view text) const override {
    space::Architecture result{.numbers = {space::unstated}};
    for (const char digit : text) result.choices.push_back(digit - '0');
    return result;
  }
  std::string format(const space::Choices& choices) const override {
    std::string text;
    for (const int choice : choices) text += std::to_string(choice);
    return text;
  }
  std::string script_parser() const override { return {}; }
  space::FeatureTables feature_tables() const override { return {}; }
  space::Arcs arcs(const space::Architecture& architecture) const override { return edges(architecture); }
  std::vector<float> graph_features(const space::Architecture& architecture) const override {
    return {static_cast<float>(edges(architecture).size())};
  }

 private:
  static Shape make_shape() {
    const space::NumberVariable dropout{.name = "dropout", .most = 1, .grid = {0, 0.1, 0.2, 0.3, 0.4, 0.5}};
    return {.operations = {"a", "b"},
            .nodes = node_count,
            .choices = std::vector(node_count + 6, space::Choices{0, 1}),
            .numbers = {dropout},
            .graph_groups = {{"edges", 1}}};
  }
};

/// Samples of that space with the label "score". A fifth are for testing, and a tenth for validation.
inline data::Dataset wired_dataset(int count, const std::function<double(const space::Architecture&)>& score) {
  data::Dataset dataset{.space = std::make_shared<WiredSpace>(), .labels = {{"score"}}, .values = {{}}};
  Rng rng(0);
  for (int row = 0; row < count; ++row) {
    dataset.subjects.push_back({dataset.space->sample(rng)});
    dataset.values.front().push_back(score(dataset.subjects.back().architecture) + (0.01 * rng.normal()));
    dataset.split.parts.push_back(row % 5 == 0 ? data::Part::test
                                               : (row % 10 == 1 ? data::Part::valid : data::Part::train));
  }
  return dataset;
}

}  // namespace archcast
