#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace archcast::gp {

/// Neighbouring columns of a feature matrix that are of one kind.
struct FeatureBlock {
  enum class Kind : std::uint8_t {
    binary,   ///< Each column has its own relevance, and counts even if it never varied in training.
    numeric,  ///< Each column is standardised and has its own relevance.
    vector,   ///< A direction in some space: the columns share one scale, and act linearly.
    learned   ///< A vector from the network, which has already seen the training labels.
  };

  std::string name;
  std::int64_t first = 0;
  std::int64_t size = 0;
  Kind kind = Kind::numeric;
  /// Its columns were made to act linearly, as log costs were. Settings such as a learning rate seldom do.
  bool linear = true;
};

using FeatureBlocks = std::vector<FeatureBlock>;

/// The number of columns up to the end of the last block.
inline std::int64_t width_of(const FeatureBlocks& blocks) {
  return blocks.empty() ? 0 : blocks.back().first + blocks.back().size;
}

/// Adds a block after the last, and returns it.
inline FeatureBlock add_block(FeatureBlocks& blocks, std::string name, std::int64_t size,
                              FeatureBlock::Kind kind = FeatureBlock::Kind::numeric) {
  blocks.push_back({std::move(name), width_of(blocks), size, kind});
  return blocks.back();
}

}  // namespace archcast::gp
