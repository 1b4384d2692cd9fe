#pragma once

#include <string>
#include <string_view>

namespace archcast::report {

/// For the text and attributes of HTML, SVG and XML.
std::string escape_markup(std::string_view text);

/// Cuts each absolute path in the text down to its last name.
std::string without_folders(std::string_view text);

/// Text as a page shows it. Pages get passed on, so they do not tell where their author keeps files.
inline std::string page_text(std::string_view text) { return escape_markup(without_folders(text)); }

/// The number of characters in UTF-8 text.
std::size_t count_characters(std::string_view text);
/// The text if it has at most so many characters, and otherwise its start with an ellipsis.
std::string shortened(std::string_view text, std::size_t most_characters);

}  // namespace archcast::report
