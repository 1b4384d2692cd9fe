#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace archcast::inline core {

using Json = nlohmann::ordered_json;

/// Strict JSON. The result is_discarded() if the text is not valid, is nested too deeply, or has over `most_keys` keys.
Json parse_json(std::string_view text, std::size_t most_keys = std::string_view::npos);

/// Parses JSON, or the same values written as a Python literal. Throws a UserError that gives the position.
Json parse_literal(std::string_view text);

/// Strict JSON whose objects may have any number of keys, and are sorted by them. Throws a UserError that gives the
/// position.
nlohmann::json parse_sorted_json(std::string_view text);

/// Indented by default. NaN becomes null, and invalid UTF-8 is replaced.
std::string dump(const Json& value, int indent = 2);

}  // namespace archcast::inline core
