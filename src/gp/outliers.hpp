#pragma once

#include <vector>

#include "core/statistics.hpp"

namespace archcast::gp {

/// The rows of `y` that lie over six robust deviations, and over `least`, from its repeated-median line in whichever of
/// `inputs` fits best. None if they would be more than a third of the rows.
std::vector<std::size_t> gross_outliers(const std::vector<std::vector<double>>& inputs, Values y, double least);

}  // namespace archcast::gp
