#pragma once

#include "core/runner.hpp"
#include "graph/graph.hpp"

namespace archcast::io {

/// One typical call of a model from the user's samples. Those are an .npz file whose arrays count samples on their
/// first axis, a folder of .npz files that are each one call, or a folder of images. Of calls that differ in size it is
/// the median one, and otherwise the first.
///
/// Throws a UserError that names the file and the array if any sample does not fit the `inputs`.
graph::Arrays typical_call(const graph::SampleSource& source, const std::vector<graph::DeclaredInput>& inputs,
                           const Runner& runner);

}  // namespace archcast::io
