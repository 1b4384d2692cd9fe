#pragma once

#include <functional>
#include <string>

#include "core/files.hpp"

/// What the machine says of itself. NVIDIA's libraries are opened at run time, so a build without CUDA needs no
/// headers.
namespace archcast::measure {

std::string cpu_name();
std::string gpu_name(int index);
/// 0 without NVIDIA's driver.
int gpu_count();

/// Gives the joules used since it was last called. Empty if they cannot be read.
using EnergyMeter = std::function<double()>;

/// The sum of the processor packages' RAPL counters, which usually only root may read.
EnergyMeter cpu_energy_meter(const Path& powercap = "/sys/class/powercap");
/// NVML's counter for the whole board.
EnergyMeter gpu_energy_meter(int index);

/// The watts drawn while `work` is repeated for `seconds`. NaN without a meter, or if it did not move.
double mean_power(const EnergyMeter& meter, double seconds, const std::function<void()>& work);

}  // namespace archcast::measure
