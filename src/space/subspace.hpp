#pragma once

#include <vector>

#include "core/random.hpp"
#include "space/variable.hpp"

namespace archcast::space {

/// The part of a space in which each position keeps to some of its choices.
struct Subspace {
  std::vector<Choices> allowed;  ///< For each position, in rising order. Empty for the whole space.

  bool contains(const Choices& choices) const;
  /// Replaces each choice that is not allowed with a random one that is. A node stays in use if it can. The result may
  /// not be valid in its space.
  Choices repair(Choices choices, Rng& rng) const;
  /// Keeps only the choices that `other` allows too.
  void intersect(const Subspace& other);
};

}  // namespace archcast::space
