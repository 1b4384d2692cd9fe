#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace archcast {

using Json = nlohmann::ordered_json;

/// Plain JSON. The result is_discarded() if the text is not valid, or is nested too deeply.
Json parse_json(std::string_view text);

/// Parses JSON, or the same values written as a Python literal. Throws a UserError that gives the position.
Json parse_literal(std::string_view text);

/// Indented by default. NaN becomes null, and invalid UTF-8 is replaced.
std::string dump(const Json& value, int indent = 2);

}  // namespace archcast
