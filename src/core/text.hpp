#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace archcast::inline core {

using Strings = std::vector<std::string>;

/// Without leading and trailing white space, no-break spaces included.
std::string_view trim(std::string_view text);
std::string lower(std::string_view text);

/// The same for texts that a reader takes for one word: Unicode's NFKC_Casefold, with no full stop after a last letter.
std::string folded(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
/// The parts of `text` between runs of white space.
Strings words(std::string_view text);
std::string join(const Strings& parts, std::string_view separator);
std::string replace_all(std::string text, std::string_view from, std::string_view to);

/// "a, b or c" for messages. A long list is cut short.
std::string listing(const Strings& names, std::string_view conjunction = "or");
/// "1 row", "2 rows", "2 classes".
std::string count_of(std::size_t count, std::string_view noun);
/// The start of `text` in quotes, for messages.
std::string excerpt(std::string_view text);
/// `; did you mean "x"?` if one of `known` is close to `name`, else nothing.
std::string did_you_mean(std::string_view name, const Strings& known);

/// The whole of `text` as a finite number.
std::optional<double> parse_number(std::string_view text);
/// The whole of `text` as an integer. "224.0" counts, as pandas writes it.
std::optional<long> parse_integer(std::string_view text);
/// With `digits` significant digits, or as many as it takes to read back the same. Blank for NaN.
std::string format_number(double value, int digits = 0);

/// The position of `name` in `names`.
std::optional<std::size_t> position(const Strings& names, std::string_view name);

/// What to do with text that is not in UTF-8.
struct TextEncoding {
  std::string name;                                       ///< Blank to have ICU detect it.
  std::function<void(const std::string& name)> on_guess;  ///< Hears what ICU took it for, unless that is Unicode.
};

/// UTF-8 with "\n" line ends and no BOM. Throws a UserError for binary data.
std::string decode_text(std::string bytes, const TextEncoding& encoding = {});

}  // namespace archcast::inline core
