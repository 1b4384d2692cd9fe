#pragma once

#include "analysis/formula/expression.hpp"
#include "core/text.hpp"

namespace archcast::analysis::formula {

/// Distinct names that C and Python both take as arguments, as close to `headers` as they can be.
Strings identifiers(const Strings& headers);

/// For people, such as "2 * x + sqrt(y) / z".
std::string to_text(const Expression& expression, const Strings& names);

/// A file that defines `predict`, with an argument for each name. To classify, it returns 1 or 0.
/// `comment` must be one line of the program's own text.
std::string to_c(const Expression& expression, const Strings& names, bool classify, const std::string& comment);
std::string to_python(const Expression& expression, const Strings& names, bool classify, const std::string& comment);

}  // namespace archcast::analysis::formula
