#pragma once

// Reads the numbers that describe tasks.

#include <string>
#include <vector>

#include "data/context.hpp"
#include "data/frame.hpp"

namespace archcast::data {

/// Gives each subject what the table's columns of these names say of its task. One row of a task is enough to say it.
/// A task with no name gets its description for one. Throws a UserError if two rows of a task disagree.
void read_descriptions(const Frame& table, const Strings& names, std::vector<Subject>& subjects);

/// The task that a user means by a text such as "birds,instances=500,classes=10". The parts that set one of `names` are
/// its description, and the rest is its name. Throws a UserError if such a part has no number.
Context parse_task(const std::string& text, const Strings& names);

}  // namespace archcast::data
