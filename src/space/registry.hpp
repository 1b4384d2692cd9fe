#pragma once

#include <string_view>

#include <functional>
#include <optional>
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

/// NAS-Bench-101 or the least space of cells or chain that holds all the architectures. Nothing if they are spelled as
/// neither. `place` says where each came from, for messages.
std::optional<SpaceSpec> space_holding(const Strings& archs, const std::function<std::string(std::size_t)>& place);

/// The built-in space that `text` looks like an architecture of.
SpaceSpec guess_space(std::string_view text);

}  // namespace archcast::space
