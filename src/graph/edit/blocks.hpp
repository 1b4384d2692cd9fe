#pragma once

#include "graph/edit/observed.hpp"
#include "graph/edit/structure.hpp"

namespace archcast::graph::edit {

/// The kinds of variable that subnets may have.
struct Variations {
  bool depth = true;
  bool width = true;
  bool heads = true;
  bool precision = true;
  bool resolution = true;

  /// Only these, or all if there are none. Throws a UserError for an unknown name.
  static Variations only(const Strings& names);
};

/// Divides the model into blocks, by its structure alone. Every layer is in one. Their groups have no order yet.
Structure find_blocks(const Observed& observed, const Variations& wanted);

}  // namespace archcast::graph::edit
