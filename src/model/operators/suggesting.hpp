#pragma once

#include "gp/rate_model.hpp"
#include "model/output.hpp"
#include "model/regressors/operator_regressor.hpp"

namespace archcast::model {

/// The `count` networks that, one after another, would most reduce the uncertainty about all of them on hardware whose
/// rates are about these. The first `measured` are taken to have been measured already. With `costs`, it goes by the
/// share of each network's variance that is removed, for each unit of those. Shares keep the odd networks in a random
/// pool from taking all picks.
Indices most_informative_networks(const gp::RateModel& rates, std::span<const std::vector<gp::RateTerm>> networks,
                                  std::size_t measured, int count, std::span<const double> costs = {});

/// The same for new hardware that is like the sources'.
Indices most_informative_networks(const std::vector<const Output*>& sources,
                                  std::span<const space::Architecture> networks, std::size_t measured, int count);

}  // namespace archcast::model
