#pragma once

#include <functional>
#include <string>
#include <vector>

#include "space/space.hpp"
#include "space/variable.hpp"

namespace archcast::space {

/// A feature map's side is ceil(resolution / stride) for one of these, or does not depend on the resolution (0).
inline constexpr std::array<int, 6> map_strides{0, 2, 4, 8, 16, 32};

/// Features that are sums over the nodes. With x the flattened node matrix followed by a 1, and area(level) the pixels
/// of the feature map at map_strides[level]:  feature = sum over levels of area(level) * (x . weights[level]).
struct SumTable {
  std::string name;
  int columns = 0;
  int levels = 1;
  bool logarithm = false;      ///< The model sees the log of the sum.
  bool live = false;           ///< Only nodes on a live path count.
  std::vector<float> weights;  ///< [rows(), levels, columns]
  /// If there are any, x holds the products of these entries of the flattened node matrix in place of that matrix.
  std::vector<std::vector<int>> products;

  int rows(const Space& space) const {
    return 1 + (products.empty() ? space.nodes() * space.operations() : static_cast<int>(products.size()));
  }
};

/// For spaces where an operation can cut the way from input to output.
struct PathTable {
  std::vector<std::vector<int>> paths;  ///< The nodes along each way.
  /// A path is live for a set if all its operations are in it. The last set holds all that carry a signal.
  std::vector<Choices> live_sets;
  std::vector<Choices> counted_sets;  ///< The operations that are counted along each live path.
};

/// All that is needed to compute a space's structure features from the node matrix.
struct FeatureTables {
  std::vector<SumTable> sums;
  PathTable paths;
};

// The weights of a table are stored apart from these, as a tensor.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SumTable, name, columns, levels, logarithm, live, products)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PathTable, paths, live_sets, counted_sets)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FeatureTables, sums, paths)

/// A table of `weight(node, operation, column)`, plus `offset` in every column.
SumTable tally(const Space& space, std::string name, int columns, const std::function<double(int, int, int)>& weight,
               double offset = 0);

/// The columns of cost_sums(), for the whole network or for one stage.
namespace cost {
enum Column : std::uint8_t { macs, parameters, traffic, depthwise_macs, columns };
inline constexpr std::array<std::string_view, columns> names{"MACs", "parameters", "memory traffic", "depthwise MACs"};
}  // namespace cost

/// The costs of the whole network, or of each stage. They equal those of the graph.
SumTable cost_sums(const Space& space, bool by_stage);
/// The name of cost_sums() for the whole network.
inline constexpr const char* costs_table_name = "costs";

}  // namespace archcast::space
