#pragma once

// Finds signs that rows which would be pooled were measured under conditions that archcast does not know.

#include <optional>
#include <string>

#include "data/dataset.hpp"
#include "data/frame.hpp"

namespace archcast::data {

/// A message that names a further column with which a label differs between rows that would be averaged, and says what
/// to do. Nothing if there is none.
std::optional<std::string> find_hidden_condition(const Frame& table, const Dataset& dataset);

/// Warns of a label whose repeats disagree widely, and of a column that seems to name several contexts.
void warn_of_pooling(const Frame& table, const Dataset& dataset, const Runner& runner);

}  // namespace archcast::data
