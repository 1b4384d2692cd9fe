#pragma once

#include "api/networks/selection.hpp"

namespace archcast::api {

/// The selection's table, or its samples, with a column for each zero-cost score. A network that cannot be scored gets
/// a warning and blanks. Throws a UserError if none can.
data::Frame measure_proxies(const Selection& selection, const io::ModelInputs& inputs, std::uint64_t seed);

}  // namespace archcast::api
