#pragma once

// What a column's key says of it.

#include <string>

namespace archcast::io {

/// It names or records a run, as an id, a seed or a date does.
bool names_bookkeeping(const std::string& key);

/// Something that is set before a trial. Neither this nor the next holds for a key that says nothing, or says both.
bool names_setting(const std::string& key);
bool names_result(const std::string& key);

/// The spread of another result, such as its standard deviation.
bool names_spread(const std::string& key);

/// The key with one "#" for each number in it.
std::string stem_of(const std::string& key);

}  // namespace archcast::io
