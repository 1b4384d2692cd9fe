#include "report/svg.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "report/markup.hpp"

namespace archcast::report::svg {

std::string_view colour(std::size_t index) {
  constexpr std::array<std::string_view, colour_count> colours{"#3569b5", "#e0802b", "#3d9a63", "#c9484b", "#8466b8",
                                                               "#8c6a52", "#d377b2", "#6f7780", "#a5a52f", "#2ca6b8"};
  return colours[index % colours.size()];
}

void Axis::include(const std::vector<double>& values) {
  for (const double value : values) {
    if (!std::isfinite(scaled(value))) continue;
    least_ = std::min(least_, scaled(value));
    most_ = std::max(most_, scaled(value));
  }
}

bool Axis::include_if_near(double value) {
  const double reach = 2 * (most_ - least_);
  const bool is_near = reach == 0 || (scaled(value) >= least_ - reach && scaled(value) <= most_ + reach);
  if (is_near) include({value});
  return is_near;
}

void Axis::pad() {
  if (least_ > most_) least_ = most_ = 0;
  const double margin = std::max(0.04 * (most_ - least_), most_ > least_ ? 1e-9 * std::abs(most_) : 0.5);
  least_ -= margin;
  most_ += margin;
}

std::vector<double> Axis::ticks(int count) const {
  std::vector<double> result;
  const double span = most_ - least_;
  if (logarithmic_ && span > 0.9) {
    for (int power = std::floor(least_); power <= most_; power += 1 + static_cast<int>(span / 8)) {
      for (const double factor : span > 2.5 ? std::vector{1.0} : std::vector{1.0, 2.0, 5.0}) {
        result.push_back(factor * std::pow(10, power));
      }
    }
  } else {
    const double low = logarithmic_ ? std::pow(10, least_) : least_;
    const double rough = ((logarithmic_ ? std::pow(10, most_) : most_) - low) / count;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    const double step = power * (rough > 5 * power ? 10 : (rough > 2 * power ? 5 : 2));
    for (int index = 0; index < 9; ++index) result.push_back((std::ceil(low / step) + index) * step);
  }
  std::erase_if(result, [&](double tick) { return scaled(tick) < least_ || scaled(tick) > most_; });
  return result;
}

std::string text(double x, double y, std::string_view content, std::string_view style) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" {}>{}</text>)", x, y, style, page_text(content));
}

std::string short_text(double x, double y, std::string_view content, std::size_t most_characters,
                       std::string_view style) {
  const std::string whole = without_folders(content);
  if (count_characters(whole) <= most_characters) return text(x, y, whole, style);
  return fmt::format("<g><title>{}</title>{}</g>", escape_markup(whole),
                     text(x, y, shortened(whole, most_characters), style));
}

std::string line(double x1, double y1, double x2, double y2, double opacity) {
  return fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="currentColor" opacity="{}"/>)", x1, y1, x2, y2,
                     opacity);
}

std::string document(std::string_view title, double width, double height, const std::string& body,
                     std::string_view role) {
  return fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" role="{4}" aria-label="{0}" width="{1}" height="{2}" )"
                     R"(viewBox="0 0 {1} {2}" font-family="sans-serif" font-size="12" fill="currentColor">{3}</svg>)",
                     page_text(title), width, height, body, role);
}

}  // namespace archcast::report::svg
