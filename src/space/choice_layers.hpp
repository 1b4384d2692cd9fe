#pragma once

#include <functional>
#include <vector>

#include "space/space.hpp"

namespace archcast::space {

/// Every stride divides it and leaves more than one pixel, so a feature map's side tells its stride.
inline constexpr int probe_resolution = 256;

/// Where a node's layers depend on other nodes: each combination of choices that decides the layers of one node, as
/// positions in the flattened node matrix, with that node's own first. Empty for any other space.
std::vector<std::vector<int>> choice_products(const Space& space);

/// Calls `use` with the layers that each choice adds to a network, at probe_resolution if the space has several.
/// `row` is node * operations + operation, or nodes * operations for the layers that every architecture has. If the
/// space has choice_products(), it is a position among those instead, or their number.
void for_each_choice(const Space& space, const std::function<void(int row, const graph::PlacedLayer&)>& use);

/// The distinct layers of a space. An architecture's are those of the blocks in the rows that it chooses.
class ChoiceLayers {
 public:
  struct Block {
    int row;
    std::vector<int> layers;
  };

  explicit ChoiceLayers(const Space& space);

  const std::vector<Block>& blocks() const { return blocks_; }
  /// For each layer, the image's side over its input's, or 0 if that does not depend on the image.
  const std::vector<int>& strides() const { return strides_; }
  std::vector<graph::Layer> layers(int resolution, int batch) const;

 private:
  std::vector<graph::Layer> layers_;
  std::vector<int> strides_;
  std::vector<Block> blocks_;
};

}  // namespace archcast::space
