#pragma once

#include "model/output.hpp"
#include "model/regressors/operator_regressor.hpp"

namespace archcast::model {

/// The `count` networks that, one after another, would most reduce the uncertainty about all of them on new hardware
/// that is like the source's. The first `measured` are taken to have been measured already.
Indices most_informative_networks(const std::vector<const Output*>& sources,
                                  std::span<const space::Architecture> networks, std::size_t measured, int count);

}  // namespace archcast::model
