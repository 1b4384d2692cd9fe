#pragma once

#include <functional>
#include <vector>

#include "gp/matrix.hpp"
#include "gp/warp.hpp"

namespace archcast::gp {

/// The features [rows, columns] of the labels at some positions.
using FeaturesAt = std::function<Matrix(const Indices& rows)>;

/// The warp that the label asks for. `automatic` takes ranks if a ridge model then gives the labels a clearly higher
/// likelihood. That happens when a long tail of failed networks would otherwise drown the differences between good
/// ones. Logarithms are tried in the same way, for a positive label that is no percentage, and so are skewed scales.
Warp choose_warp(const data::LabelSpec& label, const std::vector<double>& labels, const FeaturesAt& features,
                 bool try_skews = true);

}  // namespace archcast::gp
