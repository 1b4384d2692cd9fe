#include "core/text.hpp"

#include <iconv.h>
#include <unicode/ucsdet.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include "core/error.hpp"
#include "core/limits.hpp"

namespace archcast::inline core {
namespace {

constexpr std::string_view spaces = " \t\r\n";

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter != b[j - 1])}));
    }
  }
  return row.back();
}

bool is_utf8_text(std::string_view bytes) {
  const char* text = bytes.data();
  const auto length = std::ssize(bytes);
  UChar32 character = 1;
  // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): it is in ICU's macro
  for (std::ptrdiff_t at = 0; at < length && character > 0;) U8_NEXT(text, at, length, character);
  return character > 0;
}

std::string detect_encoding(std::string_view bytes) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
  const std::string_view start = bytes.substr(0, limits::mebibyte);
  ucsdet_setText(detector.getAlias(), start.data(), static_cast<int>(start.size()), &status);
  const UCharsetMatch* match = ucsdet_detect(detector.getAlias(), &status);
  return match == nullptr ? "UTF-8" : ucsdet_getName(match, &status);
}

/// Leaves the bytes as they are if they cannot be converted.
std::string to_utf8(std::string bytes, const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return bytes;

  std::string text(bytes.size() * 3, '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  return in_left == 0 ? text.substr(0, text.size() - out_left) : bytes;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view no_break = "\xC2\xA0";
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
    text.remove_suffix(text.size() - (text.find_last_not_of(spaces) + 1));
    if (text.starts_with(no_break)) text.remove_prefix(no_break.size());
    if (text.ends_with(no_break)) text.remove_suffix(no_break.size());
  }
  return text;
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return result;
}

std::string folded(std::string_view text) {
  std::string result;
  UErrorCode status = U_ZERO_ERROR;
  icu::StringByteSink<std::string> sink(&result);
  const icu::Normalizer2* normalizer = icu::Normalizer2::getNFKCCasefoldInstance(status);
  if (normalizer == nullptr) throw std::runtime_error("ICU's data is missing");
  normalizer->normalizeUTF8(0, text, sink, nullptr, status);
  if (result.size() > 1 && result.back() == '.' && std::isalpha(static_cast<unsigned char>(result.end()[-2])) != 0)
    result.pop_back();
  return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

Strings words(std::string_view text) {
  Strings result;
  for (text = trim(text); !text.empty(); text = trim(text.substr(result.back().size()))) {
    result.emplace_back(text.substr(0, text.find_first_of(spaces)));
  }
  return result;
}

std::string join(const Strings& parts, std::string_view separator) {
  std::string result;
  for (const auto& part : parts) result.append(&part == parts.data() ? "" : separator).append(part);
  return result;
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  std::string result;
  std::size_t done = 0;
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, done)) {
    result.append(text, done, at - done).append(to);
    done = at + from.size();
  }
  if (done == 0) return text;
  return result.append(text, done);
}

std::string listing(const Strings& names, std::string_view conjunction) {
  constexpr std::size_t most = 20;
  if (names.size() < 2) return names.empty() ? "none" : names.front();
  const std::size_t shown = std::min(names.size() - 1, most);
  const std::string last = shown + 1 == names.size() ? names.back() : fmt::format("{} more", names.size() - shown);
  return fmt::format("{} {} {}", join({names.begin(), names.begin() + shown}, ", "), conjunction, last);
}

std::string count_of(std::size_t count, std::string_view noun) {
  const char* plural = noun.ends_with('s') ? "es" : "s";
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : plural);
}

std::string excerpt(std::string_view text) {
  std::size_t length = 60;
  if (text.size() <= length) return fmt::format("\"{}\"", text);
  while (length > 0 && (text[length] & 0xC0) == 0x80) --length;  // not within a UTF-8 sequence
  return fmt::format("\"{}...\"", text.substr(0, length));
}

std::string did_you_mean(std::string_view name, const Strings& known) {
  const std::string* best = nullptr;
  std::size_t least = std::max<std::size_t>(2, name.size() / 4) + 1;
  for (const auto& candidate : known) {
    const std::size_t distance = edit_distance(lower(name.substr(0, 200)), lower(candidate));
    if (distance < least) std::tie(best, least) = std::pair(&candidate, distance);
  }
  return best == nullptr ? "" : fmt::format("; did you mean \"{}\"?", *best);
}

std::optional<double> parse_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<long> parse_integer(std::string_view text) {
  const auto value = parse_number(text);
  if (!value || *value != std::floor(*value) || std::abs(*value) > 9e15) return std::nullopt;
  return static_cast<long>(*value);
}

std::string format_number(double value, int digits) {
  if (std::isnan(value)) return "";
  return digits == 0 ? fmt::format("{}", value) : fmt::format("{:.{}g}", value, digits);
}

std::optional<std::size_t> position(const Strings& names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return found - names.begin();
}

std::string decode_text(std::string bytes, const TextEncoding& encoding) {
  // A detector is not asked about valid UTF-8, since it takes prose with a single accent for Latin-1.
  if (!is_utf8_text(bytes)) {
    const std::string name = encoding.name.empty() ? detect_encoding(bytes) : encoding.name;
    bytes = to_utf8(std::move(bytes), name);
    if (!is_utf8_text(bytes) && !encoding.name.empty())
      fail("it is not text in {}, or no encoding has that name", excerpt(name));
    if (!is_utf8_text(bytes)) fail("this is not text, or it is cut short; save it as UTF-8");
    if (encoding.name.empty() && encoding.on_guess && !name.starts_with("UTF")) encoding.on_guess(name);
  }
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  if (bytes.ends_with('\x1A')) bytes.pop_back();  // This is the end-of-file mark of DOS.
  return replace_all(replace_all(std::move(bytes), "\r\n", "\n"), "\r", "\n");
}

}  // namespace archcast::inline core
