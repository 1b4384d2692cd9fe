#pragma once

#include <map>
#include <string>
#include <string_view>

namespace archcast {

/// Gives the bytes to some readers, and says whether any took them. Only a UserError counts as a refusal: anything else
/// that a reader throws passes through.
using FuzzTarget = bool (*)(std::string_view bytes);

/// By the name of their folder in tests/fuzz/corpus.
const std::map<std::string, FuzzTarget>& fuzz_targets();

}  // namespace archcast
