#pragma once

#include "analysis/study_plan.hpp"
#include "api/config/config.hpp"

namespace archcast::cli {

struct StudyConfig {
  api::RunConfig run;  ///< The data, and the settings of archcast's own models.
  analysis::StudyPlan plan;
};

StudyConfig read_study_config(const io::ConfigSources& sources);

/// The architectures and the single layers that a study's config names, with no split.
data::Dataset read_study_data(const api::RunConfig& config, const Runner& runner);

}  // namespace archcast::cli
