// What can be varied in a trained model. Nodes are named by their positions in it.

#pragma once

#include "core/json.hpp"
#include "graph/edit/model.hpp"

namespace archcast::graph::edit {

enum class Precision : std::uint8_t { float32, int8, int4 };
inline constexpr std::array<std::string_view, 3> precision_names{"float32", "int8", "int4"};

/// For each position along an axis, the unit that it belongs to. One that belongs to `nobody` always stays.
using Units = std::vector<int>;

/// One thing that changes when a group loses units.
struct Cut {
  enum class Kind : std::uint8_t {
    layer_inputs,   ///< The layer loses input channels, and is refitted to the others.
    layer_outputs,  ///< The layer loses output channels. One with groups loses whole groups.
    operand,        ///< The node gets only a part of that input, which is a constant, a mask or a cache.
    size,           ///< That input is a shape, whose entry `axis` shrinks.
    shape,          ///< The node reads a shape, whose entry `axis` must be given as the original's.
    pieces,         ///< A Split or Slice along the axis. `extent` has the ends of its pieces.
    output          ///< That output is a cache, which must get its size back.
  };
  Kind kind = Kind::operand;
  int node = 0;
  int position = 0;  ///< Among the node's inputs or outputs.
  int axis = 0;
  Units units;
  Shape extent;  ///< For `size` and `shape`, the one number is the length of the shape.
};

/// The channels or heads that can only be removed together from several tensors, as in DepGraph (Fang et al., 2023).
struct Group {
  int units = 0;
  int heads_per_unit = 0;  ///< 0 unless it is an attention's. With grouped queries, a unit has all that share a key.
  int channels_per_unit = 1;
  int main_layer = 0;  ///< The costliest of those that read it. Its outputs decide the order.
  std::vector<Cut> cuts;
  std::vector<int> order;  ///< The units, those that explain most first. A subnet keeps a prefix.

  /// In heads or channels.
  int size() const { return units * (heads_per_unit > 0 ? heads_per_unit : channels_per_unit); }
  /// The units that stay at that share of its size. Channels go in steps that fill a processor's vectors.
  int units_at(double share) const;
  /// The positions along a cut's axis that stay, in rising order.
  Shape kept_positions(const Cut& cut, int kept_units) const;
};

struct Block {
  std::string name;  ///< That of its first layer's node. It is only shown.
  std::vector<int> nodes;
  std::vector<Group> groups;  ///< They all keep the same share as the first.
  /// If it is a residual branch that may go: the Add that ends it, the input of that which it gives, and the axis of
  /// its channels there.
  int join = nobody;
  int join_position = 0;
  int join_axis = 0;
  /// Those that it may have, in rising order: heads or channels of its first group, or 1 if it has none. 0 removes it.
  std::vector<int> sizes;
  std::vector<double> unexplained;  ///< For each size, the share of its output's variance that refitting leaves.
  std::vector<Precision> precisions;

  int full_size() const { return groups.empty() ? 1 : groups.front().size(); }
  /// "heads", "width" or "keep".
  std::string size_noun() const;
};

/// A part of the model that cannot be varied in some way, and why.
struct Obstacle {
  std::string part;
  std::string reason;
};

struct Structure {
  std::vector<Block> blocks;
  /// If the resolution may vary: the input, the first of its two spatial axes, and its heights in rising order.
  std::string image;
  int image_axis = 2;
  std::vector<int> resolutions;
  std::vector<Obstacle> obstacles;
};

void to_json(Json& json, const Structure& structure);
void from_json(const Json& json, Structure& structure);

/// One subnet, by a size and a precision for each block.
struct Plan {
  std::vector<int> sizes;
  std::vector<Precision> precisions;
  int resolution = 0;  ///< 0 if it does not vary.

  /// That of the original.
  static Plan whole(const Structure& structure);
  auto operator<=>(const Plan&) const = default;
};

}  // namespace archcast::graph::edit
