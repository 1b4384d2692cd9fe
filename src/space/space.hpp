#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/random.hpp"
#include "core/text.hpp"
#include "space/layer_graph.hpp"

namespace archcast {

struct FeatureTables;

/// The operation of each node, as a column of the node matrix. Equal architectures have equal `Ops`.
using Ops = std::vector<std::int16_t>;
/// A node with no operation: a row of zeros.
inline constexpr std::int16_t empty_node = -1;

struct Architecture {
  Ops ops;
  int resolution = 0;  ///< 0 if it was not stated.

  auto operator<=>(const Architecture&) const = default;
};

/// What a config, store or export says to name its space.
struct SpaceSpec {
  std::string name = "ofa-mbv3";
  int positions = 0;  ///< Of a chain.
  Strings choices;    ///< Of a chain.

  bool operator==(const SpaceSpec&) const = default;
};

/// What a supernet's checkpoint calls one layer's tensors. Blank for what the layer lacks.
struct WeightNames {
  std::string layer;   ///< Followed by ".weight" and ".bias".
  std::string norm;    ///< Its batch norm.
  std::string shrink;  ///< Followed by ".7to5_matrix" and so on, which turn a kernel's centre into a smaller kernel.
};

/// A search space: a fixed graph whose nodes each hold one operation or none.
class Space {
 public:
  struct Shape {
    Strings operations;
    std::vector<Ops> choices;  ///< For each node, what it may hold.
    std::vector<std::pair<int, int>> arcs;
    std::vector<int> resolutions;  ///< Those that are sampled. A single one is the only one allowed.
    int default_resolution = 0;
    int stages = 0;  ///< Of the layer graph. 0 if the space has none.
    Ops full;        ///< An architecture with no empty node, if it has layers.
    Ops largest;     ///< The one that holds every weight of the supernet, if it has one.
  };

  virtual ~Space() = default;

  const SpaceSpec& spec() const { return spec_; }
  const Shape& shape() const { return shape_; }
  const std::string& name() const { return spec_.name; }
  int nodes() const { return static_cast<int>(shape_.choices.size()); }
  int operations() const { return static_cast<int>(shape_.operations.size()); }
  bool has_resolution() const { return shape_.resolutions.size() > 1; }
  bool has_layers() const { return shape_.stages > 0; }

  /// Reads any spelling. Throws a UserError that says what is wrong.
  virtual Architecture parse(std::string_view text) const = 0;
  /// The canonical string.
  virtual std::string format(const Ops& ops) const = 0;
  /// The body of the TorchScript method `_parse(self, text: str) -> List[int]`, for canonical strings. It may read
  /// `self.operations` and `self.node_count`.
  virtual std::string script_parser() const = 0;
  virtual FeatureTables feature_tables() const = 0;

  virtual bool valid(const Ops& ops) const;
  /// A valid architecture, with a resolution.
  virtual Architecture sample(Rng& rng) const;
  /// At batch 1. Throws a UserError if the space has no layers.
  virtual LayerGraph layer_graph(const Architecture& architecture) const;

  /// The arguments, as JSON, that select the architecture in the space's own supernet code. Blank if there is none.
  virtual std::string subnet_arguments(const Architecture& /*architecture*/) const { return {}; }
  /// For each layer of one of its graphs. Layers of the same name share weights. Throws a UserError if the space has no
  /// supernet.
  virtual std::vector<WeightNames> weight_names(const LayerGraph& graph) const;

  /// Throws a UserError unless its architectures are networks of layers.
  void check_layers() const;
  /// Throws a UserError unless the space can take this resolution.
  void check_resolution(long resolution) const;
  /// [nodes, nodes], where (i, j) is 1 for an arc from i to j.
  std::vector<float> adjacency() const;
  /// The same for a path of any length from i to j.
  std::vector<float> reachability() const;
  /// Writes the one-hot node matrix [nodes, operations] over the zeros at `matrix`.
  void encode(const Ops& ops, float* matrix) const;

 protected:
  Space(SpaceSpec spec, Shape shape) : spec_(std::move(spec)), shape_(std::move(shape)) {}

 private:
  SpaceSpec spec_;
  Shape shape_;
};

using SpacePtr = std::shared_ptr<const Space>;

SpacePtr make_space(const SpaceSpec& spec);
/// The built-in space that `text` looks like an architecture of.
SpaceSpec guess_space(std::string_view text);

/// The arcs from each of `nodes` nodes to the next.
std::vector<std::pair<int, int>> chain_arcs(int nodes);
/// The operations from `first` up to but not including `end`.
Ops op_range(int first, int end);

}  // namespace archcast
