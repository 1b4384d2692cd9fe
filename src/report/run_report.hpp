#pragma once

#include <string>
#include <vector>

#include "eval/evaluation.hpp"
#include "report/assessment.hpp"
#include "report/page.hpp"

namespace archcast::report {

/// The figures that a terminal shows: the main ones, or with `full` all of them.
std::string summarise(const std::vector<eval::Evaluation>& evaluations, bool full);

struct RunReport {
  std::string title;
  Strings warnings;
  std::vector<Assessment> assessments;
  Strings facts;  ///< Paragraphs on the data and the split.
  std::vector<eval::Evaluation> evaluations;
  std::vector<Chart> curves;
  std::string config;
  std::string judged = "Held out";  ///< How the evaluations' rows were kept from the model.
};

/// The assessments come first, then the plots, and then the tables, folded away.
std::string render_html(const RunReport& report);

}  // namespace archcast::report
