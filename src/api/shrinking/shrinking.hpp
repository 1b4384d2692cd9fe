#pragma once

#include "api/run/run.hpp"
#include "api/shrinking/request.hpp"
#include "report/text_layout.hpp"

namespace archcast::api {

struct ShrinkResult {
  /// The rows of front.csv, and of best.csv. That has none if no goal was given, or if it was missed.
  data::Frame front, best;
  report::Findings findings;
  report::Grid summary;  ///< The front, beside the original.
  std::string miss;      ///< Blank unless the goal was missed. It names the nearest subnet.
};

/// Treats the model as a supernet, searches its subnets, and writes the best into a run folder.
ShrinkResult shrink(const ShrinkRequest& request);

}  // namespace archcast::api
