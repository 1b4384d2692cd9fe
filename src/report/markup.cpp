#include "report/markup.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace archcast::report {
namespace {

bool starts_a_letter(char byte) { return (byte & 0xC0) != 0x80; }

}  // namespace

std::string escape_markup(std::string_view text) {
  std::string result(text);
  for (const auto& [from, to] :
       {std::pair("&", "&amp;"), {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}}) {
    result = replace_all(std::move(result), from, to);
  }
  // XML allows no control characters.
  std::ranges::replace_if(result, [](unsigned char byte) { return byte < ' ' && byte != '\n' && byte != '\t'; }, ' ');
  return result;
}

std::string without_folders(std::string_view text) {
  constexpr std::string_view before_a_path = " \n\t\"'[(=:";
  constexpr std::string_view after_a_path = "\n\t\"<>,";
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool starts_path = text[at] == '/' &&
                             (at == 0 || before_a_path.find(text[at - 1]) != std::string_view::npos) &&
                             !text.substr(at).starts_with("/ ") && !text.substr(at).starts_with("//");
    if (starts_path) {
      // A folder's name may have spaces, so a path goes on up to a mark or the next path.
      const std::size_t end = std::min({text.find_first_of(after_a_path, at), text.find(" /", at), text.size()});
      const std::string_view path = text.substr(at, end - at);
      const std::size_t last_name = path.rfind('/', path.find_last_not_of('/'));
      if (last_name > 0 && path.find_first_not_of('/') != std::string_view::npos) {
        at += last_name;
        continue;
      }
    }
    result += text[at];
  }
  return result;
}

std::size_t count_characters(std::string_view text) { return std::ranges::count_if(text, starts_a_letter); }

std::string shortened(std::string_view text, std::size_t most_characters) {
  if (count_characters(text) <= most_characters) return std::string(text);
  std::size_t end = 0;
  for (std::size_t letters = 0; letters < most_characters; ++end) letters += starts_a_letter(text[end]) ? 1 : 0;
  return std::string(text.substr(0, end - 1)) + "…";
}

}  // namespace archcast::report
