#pragma once

#include "api/shrinking/finals.hpp"
#include "model/subnets/distortion_model.hpp"
#include "report/text_layout.hpp"

namespace archcast::api {

/// Such as "14 blocks: 6 with heads to cut, 6 with widths, and 12 that may be removed".
std::string describe_structure(const graph::edit::Structure& structure);

/// What a shrinking found, in words, in a table and as a page.
struct Account {
  std::string model_name;
  const graph::edit::Structure& structure;
  const ShrinkGoal& goal;
  const Finals& finals;
  const Subnets& searched;
  const model::DistortionModel& distortion;
  std::string hardware;
  std::string timed_how;  ///< Blank if nothing was timed.
  struct {
    std::size_t refitting, search, held_out;
  } calls;

  report::Findings findings() const;
  report::Grid summary() const;
  /// Blank unless the goal was missed.
  std::string miss() const;
  std::string page() const;
};

}  // namespace archcast::api
