#pragma once

// A model's held-out figures in plain words.

#include <map>
#include <string>
#include <vector>

#include "eval/paired_comparison.hpp"
#include "model/predictor.hpp"
#include "report/text_layout.hpp"

namespace archcast::report {

struct Assessment {
  std::string title;
  Findings findings;
};

/// One for each evaluation. Only a label that is in `gains` gets a finding on more labels.
std::vector<Assessment> assess(const std::vector<eval::Evaluation>& evaluations, const model::Predictor& predictor,
                               const std::map<std::string, eval::LabelGain>& gains = {});

std::string render_text(const std::vector<Assessment>& assessments);

/// Such as "latency_ms of unseen layers", for a kind of eval::HeldOut.
std::string name_of_rows(const std::string& label, const std::string& kind);

}  // namespace archcast::report
