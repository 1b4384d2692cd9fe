#pragma once

#include <string>
#include <vector>

#include "eval/effects.hpp"
#include "eval/operator_times.hpp"

namespace archcast::report {

/// What a terminal shows.
std::string summarise(const std::vector<eval::LabelEffects>& labels);
std::string summarise(const std::vector<eval::OperatorTimes>& models);

/// `run` is what the page calls the model.
std::string render_html(const std::string& run, const space::Space& space,
                        const std::vector<eval::LabelEffects>& labels);
std::string render_html(const std::string& run, const std::vector<eval::OperatorTimes>& models);

}  // namespace archcast::report
