#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/json.hpp"
#include "core/random.hpp"
#include "core/runner.hpp"
#include "core/text.hpp"
#include "core/value.hpp"
#include "graph/builder.hpp"
#include "space/column_variable.hpp"
#include "space/description.hpp"
#include "space/variable.hpp"

namespace archcast::space {

class BuiltGraphs;
struct FeatureTables;
struct ColumnFeatures;
class PathFeatures;

/// What a config, store or export says to name its space.
struct SpaceSpec {
  std::string name = "ofa-mbv3";
  int positions = 0;  ///< The length of a chain.
  Strings choices;    ///< What each position of a chain can hold.

  /// The further keys of a config's `space`, such as a cell's operations. Null if there are none.
  Json settings;

  bool operator==(const SpaceSpec&) const = default;
  /// Whether the two are equal but for their settings, as an OFA space and a narrowed one are.
  bool is_kind_of(const SpaceSpec& other) const {
    return std::tie(name, positions, choices) == std::tie(other.name, other.positions, other.choices);
  }
};

/// The names of the spec's variables that have columns of their own.
Strings variable_names(const SpaceSpec& spec);

void to_json(Json& json, const SpaceSpec& spec);
void from_json(const Json& json, SpaceSpec& spec);

/// Neighbouring features of one kind, which a Gaussian process weighs together.
struct FeatureGroup {
  std::string name;
  int size = 0;
  bool binary = false;
  bool linear = false;  ///< They were made to act linearly, as log costs were.
};

/// How a space's variables depend on each other, as far as a score model is told of it.
struct Rules {
  /// `variable` has one of `choices` exactly if one or more of `any_of` are not empty.
  struct Need {
    int variable = 0;
    Choices choices;
    std::vector<int> any_of;
  };
  std::vector<Need> needs;
  std::vector<int> counted;  ///< At most `most_in_use` of these variables are not empty.
  int most_in_use = 0;
};

/// What a supernet's checkpoint calls one layer's tensors. Blank for what the layer lacks.
struct WeightNames {
  std::string layer;   ///< Followed by ".weight" and ".bias".
  std::string norm;    ///< Its batch norm.
  std::string shrink;  ///< Followed by ".7to5_matrix" and so on, which turn a kernel's centre into a smaller kernel.
};

/// Where the ONNX files of a space's points come from, if they are not written from layers.
enum class NetworkSource : std::uint8_t {
  none,
  trained,       ///< They are cut from a trained model, and have its weights.
  written,       ///< The space writes their operators, with no weights.
  from_function  ///< The user's function writes them.
};

/// A search space: its typed variables, how a point is spelled, and the graphs that a point stands for.
class Space {
 public:
  struct Shape {
    Strings operations;  ///< The names of the node matrix's columns.
    int nodes = 0;
    std::vector<Choices> choices;  ///< For each categorical variable, the values that it can take. Nodes come first.
    std::vector<NumberVariable> numbers;
    /// The arcs between nodes, if all architectures share them. Otherwise the space overrides arcs().
    std::optional<Arcs> shared_arcs;
    /// Where some variables are not nodes: arcs among all of them, along which the score model attends.
    std::optional<Arcs> variable_arcs;
    Rules rules;
    /// For each node, the other nodes whose choices change its layers. Empty if there are none.
    std::vector<std::vector<int>> cost_inputs;
    /// The groups of graph_features(), in their order.
    std::vector<FeatureGroup> graph_groups;
    /// Whether predictors see the node matrix and the numbers themselves. If not, graph_features() stands for them.
    bool raw_features = true;
    double batch_norm_epsilon = 1e-5;
    int fixed_resolution = 224;  ///< What stored files record for a space with no such variable.
    double width = 0;            ///< Its width multiplier. 0 if it has none.
    int stages = 0;              ///< The stages of its graphs. 0 if it has no layers.
    Choices full;                ///< An architecture with no empty node, if it has layers.
    Choices largest;             ///< The one that holds every weight of the supernet, if it has one.
    /// The variables that have a column of their own in a table, in the order of the nodes.
    std::vector<ColumnVariable> columns;
    /// What the first graph_features() are, if they count parts of the architecture or are the logs of its costs.
    /// These stand for its size, so a model knows the range of each.
    Strings graph_counts;
    Strings graph_costs;
    bool suits_encoder = true;  ///< The graph encoder can learn from its node matrix and arcs.
    NetworkSource networks = NetworkSource::none;
    bool learns_from_graphs = false;  ///< New predictors get the features of any graph, as well as the space's own.
  };

  virtual ~Space() = default;

  const SpaceSpec& spec() const { return spec_; }
  const Shape& shape() const { return shape_; }
  const std::string& name() const { return spec_.name; }
  int nodes() const { return shape_.nodes; }
  int operations() const { return static_cast<int>(shape_.operations.size()); }
  bool has_layers() const { return shape_.stages > 0; }
  /// Whether its architectures have graphs, and so costs and a latency.
  bool has_graphs() const { return has_layers() || writes_networks() || !has_points(); }
  /// Whether write_network() gives each point's ONNX file.
  bool writes_networks() const { return shape_.networks != NetworkSource::none; }
  /// Whether a latency head learns from its architectures' whole graphs, and not from lists of layers.
  bool is_timed_by_graphs() const { return shape_.learns_from_graphs && !has_layers(); }
  /// Whether each node adds layers that depend on its own choice alone.
  bool has_additive_layers() const { return has_layers() && shape_.shared_arcs && shape_.cost_inputs.empty(); }
  /// Whether it has variables to sample, search and encode. Otherwise each architecture is only a graph.
  bool has_points() const { return variables() > 0; }
  /// The number of categorical variables, which is that of the nodes unless edges are chosen too.
  int variables() const { return static_cast<int>(shape_.choices.size()); }
  const std::vector<ColumnVariable>& columns() const { return shape_.columns; }
  const std::vector<NumberVariable>& numbers() const { return shape_.numbers; }
  Grids grids() const;
  Numbers usual_numbers() const;

  /// The position in numbers() of the resolution, if that is a variable here.
  std::optional<std::size_t> resolution_index() const;
  bool has_resolution() const { return resolution_index().has_value(); }
  /// The side of the input image for these numbers.
  int resolution(const Numbers& numbers) const;
  /// The resolutions that are sampled. A space with no such variable has one.
  std::vector<int> resolutions() const;
  /// The architecture with that resolution, and the usual value of any other number.
  Architecture at_resolution(Choices choices, int resolution) const;

  /// Reads any spelling. Numbers that it does not give are `unstated`. Throws a UserError that says what is wrong.
  virtual Architecture parse(std::string_view text) const = 0;
  /// The canonical string.
  virtual std::string format(const Choices& choices) const = 0;
  /// The text that parse() reads as the architecture. By default it is the canonical string.
  virtual std::string spell(const Architecture& architecture) const { return format(architecture.choices); }
  /// The columns in which a table states an architecture. By default they are `arch` and one for each number.
  virtual Strings headers() const;
  /// Under those. A number that is `unstated` is blank.
  virtual Cells cells(const Architecture& architecture) const;
  /// From a cell for each of columns(). Those of inactive variables are passed over. Throws a UserError that names the
  /// variable for a value that it cannot take.
  virtual Architecture from_columns(const Cells& /*cells*/) const { return {}; }
  /// The body of the TorchScript method `_parse(self, text: str) -> List[int]`, for canonical strings. It may read
  /// `self.operations` and `self.node_count`. Cells and columns have sources of their own in `neural`.
  virtual std::string script_parser() const;
  /// The features that are sums over the nodes. They are differentiable, so they can guide diffusion.
  virtual FeatureTables feature_tables() const = 0;
  /// Further features, for what no such sum can express. A space may compute them from the architecture's arcs or layer
  /// graph. Shape::graph_groups names them.
  virtual std::vector<float> graph_features(const Architecture& /*architecture*/) const { return {}; }
  /// What computes graph_features(), as data that an export can follow. Null if that is of another kind.
  virtual const ColumnFeatures* column_features() const { return nullptr; }
  virtual const PathFeatures* path_features() const { return nullptr; }
  virtual Arcs arcs(const Architecture& /*architecture*/) const { return shape_.shared_arcs.value(); }

  /// Every architecture has the same traits, in the same order. By default they are the choice at each position.
  virtual std::vector<Trait> traits(const Architecture& architecture) const;
  /// By default it is a chain.
  virtual Sketch sketch(const Architecture& architecture) const;

  virtual bool valid(const Choices& choices) const;
  /// A table may have rows that do not. Nothing that the space draws or repairs breaks them.
  virtual bool meets_constraints(const Architecture& /*architecture*/) const { return true; }
  /// A valid architecture, with all its numbers.
  virtual Architecture sample(Rng& rng) const;
  /// The architecture nearest to a point whose variables were changed one by one, as mutation does. Nothing if there
  /// is none.
  virtual std::optional<Architecture> repair(Architecture point, Rng& rng) const;
  /// The architecture that a score model means by these valid choices.
  virtual Architecture from_choices(Choices choices, Numbers numbers, Rng& rng) const;
  /// The architecture's own graph, or else the one that the space builds for it.
  virtual graph::GraphPtr graph_of(const Architecture& architecture) const {
    return architecture.graph ? architecture.graph : std::make_shared<graph::Graph>(build_graph(architecture));
  }
  /// At batch 1. Throws a UserError if the space has no layers.
  virtual graph::Graph build_graph(const Architecture& architecture) const;
  /// The graph whose features describe the architecture. The sizes of a row's input have no say in it.
  virtual graph::GraphPtr graph_at_usual_sizes(const Architecture& architecture) const {
    return graph_of(architecture);
  }
  /// Null unless its graphs come from a user's function.
  virtual BuiltGraphs* built_graphs() const { return nullptr; }
  /// Has that function, if there is one, make the graphs that are missing. Says of each whether it has one.
  std::vector<bool> prepare_graphs(std::span<const Architecture> architectures, const Runner& runner) const;
  /// Writes the point's ONNX file, and returns its graph. Its weights may be absent.
  virtual graph::Graph write_network(const Architecture& architecture, const Path& file, const Runner& runner) const;
  /// graph_of(), with a temporary file if a runtime needs one.
  graph::GraphPtr runnable_graph_of(const Architecture& architecture, const Runner& runner) const;
  /// The call that follows this one when a decoder generates text. Nothing in any other space.
  virtual std::optional<Architecture> next_token(const Architecture& /*architecture*/) const { return std::nullopt; }
  bool generates_tokens() const { return next_token({{}, usual_numbers()}).has_value(); }

  /// The arguments, as JSON, that select the architecture in the space's own supernet code. Blank if there is none.
  virtual std::string subnet_arguments(const Architecture& /*architecture*/) const { return {}; }
  /// For each layer of one of its graphs. Layers of the same name share weights. Throws a UserError if the space has no
  /// supernet.
  virtual std::vector<WeightNames> weight_names(const graph::Graph& graph) const;

  /// Throws a UserError unless it has_points(), which says that it has nothing for this `purpose`, such as "search".
  void check_variables(std::string_view purpose) const;
  /// Throws a UserError unless it builds a graph for each point.
  void check_builds_graphs() const {
    if (!writes_networks()) check_layers();
  }
  /// Throws a UserError unless its architectures are networks of layers.
  void check_layers() const;
  /// Throws a UserError unless the space can take this resolution.
  void check_resolution(long resolution) const;
  /// Throws a UserError if the space has a width multiplier, and it is another.
  void check_width(double width) const;

  /// [nodes, nodes], where (i, j) is 1 for an arc from i to j.
  std::vector<float> adjacency(const Architecture& architecture) const;
  /// Writes the one-hot node matrix [nodes, operations] over the zeros at `matrix`.
  void encode(const Choices& choices, float* matrix) const;

 protected:
  Space(SpaceSpec spec, Shape shape) : spec_(std::move(spec)), shape_(std::move(shape)) {}

 private:
  SpaceSpec spec_;
  Shape shape_;
};

using SpacePtr = std::shared_ptr<const Space>;

/// The arcs from each of `nodes` nodes to the next.
Arcs chain_arcs(int nodes);
/// Every pair of `nodes` nodes from an earlier to a later one, sorted.
Arcs forward_arcs(int nodes);

/// The operations from `first` up to but not including `end`.
Choices op_range(int first, int end);

}  // namespace archcast::space
