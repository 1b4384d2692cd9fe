#pragma once

#include "report/assessment.hpp"

namespace archcast::report {

/// Which of two runs predicts a label better, with the figures.
Assessment assess_comparison(const std::string& name, const eval::PairedComparison& comparison,
                             const std::string& first, const std::string& second);

}  // namespace archcast::report
