#pragma once

#include <string_view>

#include "space/space.hpp"

namespace archcast::space {

/// The space of any network that an ONNX file holds.
inline constexpr const char* onnx_space = "onnx";

/// The one list of spaces. Throws a UserError for an unknown name.
SpacePtr make_space(const SpaceSpec& spec);

/// OFA's MobileNetV3 at each of its widths.
std::vector<SpaceSpec> ofa_spaces();

/// The spaces that spell their architectures as this one does, and have another width.
std::vector<SpaceSpec> other_widths(const SpaceSpec& spec);

/// The built-in space that `text` looks like an architecture of.
SpaceSpec guess_space(std::string_view text);

}  // namespace archcast::space
