#pragma once

// Figures, tables and sentences, as a terminal shows them.

#include <string>
#include <vector>

#include "core/text.hpp"

namespace archcast::report {

/// Rows of text. The first is the header.
using Grid = std::vector<Strings>;

/// A few sentences on one topic.
struct Finding {
  std::string topic;
  std::string text;
};
using Findings = std::vector<Finding>;

/// The first column is aligned to the left, and the others to the right.
std::string render_text(const Grid& grid);
/// Each text is wrapped beside its topic.
std::string render_text(const Findings& findings);

/// Four significant digits, and a dash for NaN.
std::string figure(double value);
/// For a sentence: about so many significant digits, with every digit of a large number's whole part.
std::string format_for_prose(double value, int digits = 2);

}  // namespace archcast::report
