#pragma once

// What all charts and drawings are made of. Lengths are in pixels.

#include <cmath>
#include <string>
#include <string_view>
#include <vector>

namespace archcast::report::svg {

/// About the width of a letter in the usual font.
inline constexpr double letter_width = 7;

inline constexpr std::string_view at_start;
inline constexpr std::string_view centred = R"(text-anchor="middle")";
inline constexpr std::string_view at_end = R"(text-anchor="end")";
inline constexpr std::string_view as_title = R"(font-weight="600" font-size="14")";

inline constexpr std::size_t colour_count = 10;
/// They repeat after `colour_count`.
std::string_view colour(std::size_t index);

/// Maps values to the pixels between `from` and `to`.
class Axis {
 public:
  Axis(bool logarithmic, double from, double to) : logarithmic_(logarithmic), from_(from), to_(to) {}

  /// Widens the range to hold those that are finite on its scale.
  void include(const std::vector<double>& values);
  /// Widens it to hold the value, unless that would squeeze the others into under a third of it. Returns whether it
  /// did.
  bool include_if_near(double value);
  /// Adds a margin. Call it once, after all values are included.
  void pad();

  double pixel(double value) const { return std::lerp(from_, to_, (scaled(value) - least_) / (most_ - least_)); }
  /// At most about so many multiples of 1, 2 or 5 times a power of ten.
  std::vector<double> ticks(int count = 7) const;

 private:
  double scaled(double value) const { return logarithmic_ ? std::log10(value) : value; }

  bool logarithmic_;
  double from_;
  double to_;
  double least_ = INFINITY;
  double most_ = -INFINITY;
};

std::string text(double x, double y, std::string_view content, std::string_view style = centred);
/// Text that is cut to so many letters, with all of it as a tooltip.
std::string short_text(double x, double y, std::string_view content, std::size_t most_characters,
                       std::string_view style);
std::string line(double x1, double y1, double x2, double y2, double opacity);
/// An `<svg>` element. The role "img" hides its parts from a screen reader, and "group" does not.
std::string document(std::string_view title, double width, double height, const std::string& body,
                     std::string_view role = "img");

}  // namespace archcast::report::svg
