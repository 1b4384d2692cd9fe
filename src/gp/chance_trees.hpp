#pragma once

// The chance of an event, such as a collapse or a crash, as a function of the architecture.
//
// A tree divides the space into regions. In an ordinary region the event happens only by accident, at a low rate that
// they all share. A prone region has a chance of its own, which may be 1. Trees are drawn from their posterior, from
// the root down, as in XBART (He and Hahn, 2023). So one event is enough to mark a region if its row stands apart from
// all others, and many are not if they are scattered.

#include <cstdint>
#include <vector>

#include "gp/feature_blocks.hpp"
#include "gp/forest.hpp"

namespace archcast::gp {

struct ChanceTrees {
  Forest prone;  ///< It predicts the chance of the event, accidents aside.
  double accident_rate = 0;
  bool found_region = false;  ///< It is likelier than not that some row lies in a prone region.

  /// Predicts the chance of the event, accidents included.
  Forest with_accidents() const;
};

/// `happened` has an entry for each row. `log_odds` are those that the root is split, before any row is seen, and
/// fall by 1 with each level. Learned blocks are not used.
ChanceTrees fit_chance_trees(const FeatureBlocks& blocks, const FeatureMatrix& features,
                             const std::vector<bool>& happened, double log_odds, std::uint64_t seed);

}  // namespace archcast::gp
