#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace archcast::graph {

using NamedSizes = std::unordered_map<std::string, std::int64_t>;

/// The value of a size's name, or of arithmetic on such names, as in "past_length + 1" and "(height//2)*4". Nothing if
/// a name has no value, or if it is neither.
std::optional<std::int64_t> evaluate_size(const std::string& text, const NamedSizes& sizes);

}  // namespace archcast::graph
