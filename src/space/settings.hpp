#pragma once

// Reads the further keys of a config's `space`. A config gives every value as text, and a stored model as JSON of the
// proper type, so these take both. Each throws a UserError that names the `key`.

#include <string>
#include <vector>

#include "core/json.hpp"
#include "core/text.hpp"

namespace archcast::space {

/// `settings` must be null, or a map whose keys are all among `known`.
void check_keys(const Json& settings, const Strings& known, const std::string& key);

double number_in(const Json& value, const std::string& key);
int integer_in(const Json& value, const std::string& key, int least, int most);
bool flag_in(const Json& value, const std::string& key);
/// A list that is not empty. One value counts as a list of one.
Strings texts_in(const Json& value, const std::string& key);
std::vector<double> numbers_in(const Json& value, const std::string& key);

}  // namespace archcast::space
