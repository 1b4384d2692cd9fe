#pragma once

#include "graph/graph.hpp"
#include "io/images.hpp"

namespace archcast::io {

/// The image as one sample of an input, which is [batch, channels, height, width] or has its channels last. It is
/// resized until it covers that size, and its centre is cut out. Reals are normalised as `source` says, and bytes stay
/// as they are. Throws a UserError if the input is not like an image.
graph::Array image_sample(const Image& image, const graph::DeclaredInput& input, const graph::SampleSource& source);

}  // namespace archcast::io
