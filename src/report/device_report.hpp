#pragma once

#include "eval/device_rates.hpp"
#include "report/text_layout.hpp"

namespace archcast::report {

/// What a device is good and bad at.
Findings device_findings(const eval::DeviceRates& rates);

/// `facts` say how it was timed, and `probes` is a table of their kinds.
std::string render_device_html(const std::string& hardware, const eval::DeviceRates& rates, const Findings& facts,
                               const Strings& warnings, const Grid& probes);

}  // namespace archcast::report
