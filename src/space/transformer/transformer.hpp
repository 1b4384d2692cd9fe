#pragma once

#include "space/space.hpp"

namespace archcast::space {

inline constexpr const char* transformer_space = "transformer";

/// Decoders, encoders and vision transformers, with a column for each variable. docs/transformers.md has its keys.
SpacePtr make_transformer(const SpaceSpec& spec);

}  // namespace archcast::space
