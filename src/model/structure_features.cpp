#include "model/structure_features.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "space/graph_features.hpp"

namespace archcast::model {
namespace {

using Areas = std::array<float, space::map_strides.size()>;

bool holds(const space::Choices& set, int operation) { return std::ranges::count(set, operation) > 0; }

bool is_live(const std::vector<int>& path, const space::Choices& choices, const space::Choices& set) {
  return std::ranges::all_of(path, [&](int node) { return holds(set, choices[node]); });
}

/// The choices, with every node that lies on no live path left empty.
space::Choices live_choices(const space::PathTable& table, const space::Choices& choices) {
  space::Choices live(choices.size(), space::empty_node);
  for (const auto& path : table.paths) {
    if (!is_live(path, choices, table.live_sets.back())) continue;
    for (const int node : path) live[node] = choices[node];
  }
  return live;
}

/// Returns the end of what it wrote.
float* write_sums(const space::SumTable& table, const space::Space& space, const space::Choices& choices,
                  const Areas& areas, float* out) {
  const Eigen::Map<const Eigen::ArrayXXf> weights(table.weights.data(), table.levels * table.columns,
                                                  table.rows(space));
  Eigen::ArrayXf by_level = weights.rightCols(1);
  const auto is_chosen = [&](int entry) { return choices[entry / space.operations()] == entry % space.operations(); };
  for (std::size_t row = 0; row < table.products.size(); ++row) {
    if (std::ranges::all_of(table.products[row], is_chosen)) by_level += weights.col(row);
  }
  for (int node = 0; node < space.nodes() && table.products.empty(); ++node) {
    if (choices[node] != space::empty_node) by_level += weights.col((node * space.operations()) + choices[node]);
  }

  Eigen::Map<Eigen::ArrayXf> sums(out, table.columns);
  for (int level = 0; level < table.levels; ++level)
    sums += areas[level] * by_level.segment(level * table.columns, table.columns);
  if (table.logarithm) {
    for (float& sum : sums) sum = std::log(std::max(sum, 1.0F));
  }
  return out + table.columns;
}

/// The sum, least and most of a number over the live paths.
struct OverPaths {
  float sum = 0;
  float least = INFINITY;
  float most = 0;

  void add(float value) { *this = {sum + value, std::min(least, value), std::max(most, value)}; }
};

/// Writes the blocks that the constructor of StructureFeatures names, and returns their end.
float* write_paths(const space::PathTable& table, const space::Choices& choices, float* out) {
  // This stands for the shortest path where none is live.
  const auto longer_than_any =
      static_cast<float>(1 + std::ranges::max(table.paths, {}, &std::vector<int>::size).size());
  const std::size_t live_sets = table.live_sets.size();
  for (std::size_t set = 0; set < live_sets; ++set) {
    OverPaths lengths;
    for (const auto& path : table.paths) {
      if (!is_live(path, choices, table.live_sets[set])) continue;
      lengths.add(static_cast<float>(path.size()));
      ++out[set];
    }
    out[live_sets + set] = std::min(lengths.least, longer_than_any);
    out[(2 * live_sets) + set] = lengths.most;
  }
  out += 3 * live_sets;

  const std::size_t counted_sets = table.counted_sets.size();
  for (std::size_t set = 0; set < counted_sets; ++set) {
    OverPaths counts;
    for (const auto& path : table.paths) {
      if (is_live(path, choices, table.live_sets.back()))
        counts.add(static_cast<float>(
            std::ranges::count_if(path, [&](int node) { return holds(table.counted_sets[set], choices[node]); })));
    }
    out[set] = counts.sum;
    out[counted_sets + set] = std::isinf(counts.least) ? 0 : counts.least;
    out[(2 * counted_sets) + set] = counts.most;
  }
  return out + (3 * counted_sets);
}

void check_tables(const space::FeatureTables& tables, const space::Space& space) {
  const auto within_matrix = [&](const std::vector<int>& entries) {
    return !entries.empty() && std::ranges::min(entries) >= 0 &&
           std::ranges::max(entries) < space.nodes() * space.operations();
  };
  const auto fits = [&](const space::SumTable& table) {
    return table.columns > 0 && table.levels > 0 && table.levels <= space::map_strides.size() &&
           table.weights.size() == 1UL * table.rows(space) * table.levels * table.columns &&
           std::ranges::all_of(table.products, within_matrix);
  };
  const auto within_nodes = [&](const std::vector<int>& path) {
    return std::ranges::all_of(path, [&](int node) { return node >= 0 && node < space.nodes(); });
  };
  const space::PathTable& paths = tables.paths;
  if (!std::ranges::all_of(tables.sums, fits) || !std::ranges::all_of(paths.paths, within_nodes) ||
      paths.paths.empty() != paths.live_sets.empty())
    fail("its feature tables do not fit the space {}", space.name());
}

}  // namespace

StructureFeatures::StructureFeatures(space::SpacePtr space, space::FeatureTables tables,
                                     std::vector<KnownFeature> known, bool of_graphs)
    : space_(std::move(space)), tables_(std::move(tables)), known_(std::move(known)), of_graphs_(of_graphs) {
  if (of_graphs && !space_->has_graphs()) fail("it has the features of graphs, and its space has no graphs");
  check_tables(tables_, *space_);
  for (const KnownFeature& feature : known_) {
    if (feature.knots.size() < 2 ||
        std::ranges::adjacent_find(feature.knots, std::greater_equal()) != feature.knots.end())
      fail("the knots of its feature {} do not rise", excerpt(feature.name));
  }
  if (space_->nodes() > 0)
    gp::add_block(blocks_, "nodes", space_->nodes() * space_->operations(), gp::FeatureBlock::Kind::binary);
  const std::int64_t map_sides = space_->has_resolution() ? space::map_strides.size() - 1 : 0;
  if (!space_->numbers().empty()) gp::add_block(blocks_, "numbers", std::ssize(space_->numbers()) + map_sides);
  for (const space::SumTable& table : tables_.sums) gp::add_block(blocks_, table.name, table.columns);

  if (const space::PathTable& table = tables_.paths; !table.paths.empty()) {
    // The count of all live paths has a block to itself, since a cell with none cannot learn at all.
    if (table.live_sets.size() > 1) gp::add_block(blocks_, "live paths of one kind", std::ssize(table.live_sets) - 1);
    gp::add_block(blocks_, "live paths", 1);
    for (const char* name : {"shortest path", "longest path"})
      gp::add_block(blocks_, name, std::ssize(table.live_sets));
    for (const char* name : {"on all paths", "fewest on a path", "most on a path"})
      gp::add_block(blocks_, name, std::ssize(table.counted_sets));
  }
  first_graph_column_ = gp::width_of(blocks_);
  using enum gp::FeatureBlock::Kind;
  const auto add_groups = [&](const std::vector<space::FeatureGroup>& groups) {
    for (const space::FeatureGroup& group : groups) {
      gp::add_block(blocks_, group.name, group.size, group.binary ? binary : numeric);
      blocks_.back().linear = group.linear;
    }
  };
  add_groups(space_->shape().graph_groups);
  first_column_of_any_graph_ = gp::width_of(blocks_);
  if (of_graphs) add_groups(space::any_graph_groups());
  if (!known_.empty()) gp::add_block(blocks_, "known features", std::ssize(known_));
  if (!space_->shape().raw_features)
    std::erase_if(blocks_, [&](const gp::FeatureBlock& block) { return block.first < first_graph_column_; });
}

Strings StructureFeatures::known_names() const {
  Strings names;
  for (const KnownFeature& feature : known_) names.push_back(feature.name);
  return names;
}

gp::FeatureBlocks StructureFeatures::raw_blocks() const {
  gp::FeatureBlocks raw{blocks_.front()};
  if (space_->shape().raw_features && !space_->numbers().empty())
    gp::add_block(raw, "numbers", std::ssize(space_->numbers()));
  return raw;
}

void StructureFeatures::write_row(const space::Architecture& architecture, float* row) const {
  const space::Space& space = *space_;
  space.encode(architecture.choices, row);
  row += space.nodes() * space.operations();
  for (std::size_t index = 0; index < space.numbers().size(); ++index) {
    const auto number = static_cast<float>(architecture.numbers[index]);
    *row++ = space.numbers()[index].logarithmic ? std::log(number) : number;
  }

  Areas areas{1};
  if (space.has_resolution()) {
    const auto resolution = static_cast<float>(space.resolution(architecture.numbers));
    for (std::size_t level = 1; level < space::map_strides.size(); ++level) {
      const float side = std::ceil(resolution / static_cast<float>(space::map_strides[level]));
      areas[level] = side * side;
      *row++ = std::log(side);
    }
  }

  const bool has_paths = !tables_.paths.paths.empty();
  const space::Choices live = has_paths ? live_choices(tables_.paths, architecture.choices) : space::Choices();
  for (const space::SumTable& table : tables_.sums)
    row = write_sums(table, space, table.live && has_paths ? live : architecture.choices, areas, row);
  if (has_paths) row = write_paths(tables_.paths, architecture.choices, row);
  const std::vector<float> of_graph = space.graph_features(architecture);
  if (std::ssize(of_graph) != first_column_of_any_graph_ - first_graph_column_)
    throw std::logic_error("a space's graph features must fill its groups");
  row = std::ranges::copy(of_graph, row).out;
  if (of_graphs_)
    row = std::ranges::copy(space::any_graph_features(*space.graph_at_usual_sizes(architecture)), row).out;
  for (const KnownFeature& feature : known_) *row++ = static_cast<float>(feature.scaled(architecture));
}

gp::FeatureMatrix StructureFeatures::compute(std::span<const space::Architecture> architectures, int threads) const {
  const std::size_t block = of_graphs_ ? 8 : 256;
  gp::FeatureMatrix features(architectures.size(), gp::width_of(blocks_));
  parallel_for((architectures.size() + block - 1) / block, threads, [&](std::size_t index) {
    for (std::size_t row = index * block; row < std::min((index + 1) * block, architectures.size()); ++row)
      write_row(architectures[row], features.row(row).setZero().data());
  });
  return features;
}

}  // namespace archcast::model
