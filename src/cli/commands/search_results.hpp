#pragma once

// A search's results, as a terminal and a page show them.

#include "api/search/searching.hpp"
#include "report/text_layout.hpp"

namespace archcast::cli {

/// MACs and parameters are shown in millions.
inline double shown_unit(const search::Quantity& quantity) { return quantity.exact ? 1e6 : 1; }
inline std::string shown_name(const search::Quantity& quantity) {
  return quantity.name + (quantity.exact ? " (M)" : "");
}
/// With its interval, unless it is exact.
std::string estimate_text(const search::Quantity& quantity, const data::Estimate& estimate);

/// Short figures, with each interval beside its prediction, and the measured latencies if there are any.
report::Grid result_grid(const search::Problem& problem, const api::Candidates& results,
                         const api::Verification& verified, bool with_architectures);

std::string describe_verification(const api::Verification& verified);

/// `effort` says what was looked at, and how.
std::string render_search_page(const api::FinishedSearch& done, const std::string& title, const std::string& effort);

}  // namespace archcast::cli
