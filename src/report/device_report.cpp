#include "report/device_report.hpp"

#include <algorithm>
#include "report/page.hpp"

namespace archcast::report {

namespace {

std::string times_as_fast(double ratio) {
  return ratio >= 1 ? fmt::format("{:.1f} times as fast as", ratio) : fmt::format("{:.1f} times as slow as", 1 / ratio);
}

}  // namespace

Findings device_findings(const eval::DeviceRates& rates) {
  std::vector<eval::DeviceRate> sorted = rates.of_work;
  std::ranges::stable_sort(sorted, std::greater(), [](const eval::DeviceRate& rate) { return rate.gmacs.value; });
  const auto listed = [](const char* extreme, std::span<const eval::DeviceRate> some) {
    Strings parts;
    for (const auto& [work, gmacs] : some)
      parts.push_back(fmt::format("{} ({} GMAC/s)", work, format_for_prose(gmacs.value)));
    return fmt::format("It is {} at {}.", extreme, listing(parts, "and"));
  };
  constexpr std::size_t named = 3;
  return {{"Good at", listed("fastest", std::span(sorted).first(named))},
          {"Bad at", listed("slowest", std::span(sorted).last(named))},
          {"Precision",
           fmt::format("Dense layers in int8 are {} in float32. Decode steps with 4-bit weights are {} with float32.",
                       times_as_fast(rates.int8_over_float), times_as_fast(rates.int4_over_float))},
          {"Widths", fmt::format("For each MAC, a convolution of 64 channels is {} one of 67.",
                                 times_as_fast(rates.aligned_over_odd))},
          {"Caches", fmt::format("A decode step reads 4 MB of weights {} 200 MB, for each byte.",
                                 times_as_fast(rates.cached_over_uncached))}};
}

std::string render_device_html(const std::string& hardware, const eval::DeviceRates& rates, const Findings& facts,
                               const Strings& warnings, const Grid& probes) {
  Page page("The device " + hardware);
  for (const std::string& warning : warnings) page.warning(warning);
  page.findings(facts);
  page.heading("What it is good and bad at");
  page.paragraph(
      "These rates are the model's predictions for typical sizes, and thin lines are their 90% intervals. They leave "
      "out the operators around each product.");
  page.findings(device_findings(rates));
  RowChart chart{"Speed by kind of work, in float32", "GMAC/s"};
  for (const auto& [work, gmacs] : rates.of_work) chart.rows.push_back({work, gmacs.value, gmacs.low, gmacs.high});
  page.chart(chart);
  page.heading("The probes");
  page.table(probes);
  return page.html();
}

}  // namespace archcast::report
