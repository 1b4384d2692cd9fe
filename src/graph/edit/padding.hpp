#pragma once

#include "graph/edit/model.hpp"
#include "graph/inputs.hpp"

namespace archcast::graph::edit {

/// Tells real tokens from padding, by the input that masks the model's attention.
class Padding {
 public:
  explicit Padding(const Model& model);

  /// The vectors along the last axis of a tensor of this shape that stand for data, by their positions. That is all of
  /// them unless the tensor has one for each token of the call.
  std::vector<std::size_t> real_rows(const Shape& shape, const Arrays& call) const;

 private:
  Strings masks_;  ///< The inputs that reach an attention's softmax through no layer.
};

}  // namespace archcast::graph::edit
