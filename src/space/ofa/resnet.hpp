#pragma once

#include <array>
#include <vector>

#include "space/space.hpp"

/// OFA's ResNet-50. Its nodes are the stem's first width, its residual convolution and its last width, and then for
/// each stage its width followed by its blocks.
namespace archcast::space::resnet {

inline constexpr std::array<double, 3> expansions{0.2, 0.25, 0.35};
inline constexpr std::array<double, 3> widths{0.65, 0.8, 1.0};
/// A stage has so many blocks at depth 0, and up to two more.
inline constexpr std::array<int, 4> base_blocks{2, 2, 4, 2};
inline constexpr int most_depth = 2;

/// An operation is a position in `expansions`, `first_width` plus one in `widths`, or the stem's residual convolution.
inline constexpr std::int16_t first_width = expansions.size();
inline constexpr std::int16_t stem_residual = first_width + widths.size();

enum StemNode : std::uint8_t { stem_width_node, stem_residual_node, stem_end_node, stem_nodes };

constexpr int width_node(int stage) {
  int node = stem_nodes;
  for (int earlier = 0; earlier < stage; ++earlier) node += 1 + base_blocks[earlier] + most_depth;
  return node;
}
inline constexpr int stages = base_blocks.size();
inline constexpr int node_count = width_node(stages);

/// The arguments of OFA's `set_active_subnet`.
struct Subnet {
  std::vector<double> d;  ///< The stem's depth, of which only 2 has the residual convolution, and then each stage's.
  std::vector<double> e;  ///< Each block's expansion. 0 for a skipped one.
  std::vector<double> w;  ///< Positions in `widths`: two for the stem, and then one for each stage.

  static Subnet of(const Choices& choices);
  /// Throws a UserError for a value that the space does not have.
  Choices choices() const;
};

/// Reads a dict of `d`, `e`, `w` and `r`, or the canonical string.
Architecture parse(std::string_view text);
/// Such as d2-0-1-2-0_e0.2-0.25-0-0-…_w0-1-2-2-1-0.
std::string format(const Choices& choices);
std::string format_dict(const Architecture& architecture);

}  // namespace archcast::space::resnet
