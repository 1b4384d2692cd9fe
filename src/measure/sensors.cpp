#include "measure/sensors.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>

#include "core/runner.hpp"
#include "core/text.hpp"

namespace archcast::measure {
namespace {

/// Calls a C function that returns 0 on success. False if it fails or is not there.
template <typename... Args>
bool call(const char* library, const char* function, Args... args) {
  void* handle = dlopen(library, RTLD_LAZY);
  const auto pointer = reinterpret_cast<int (*)(Args...)>(handle == nullptr ? nullptr : dlsym(handle, function));
  return pointer != nullptr && pointer(args...) == 0;
}

/// The driver refuses every call until it has been started, which ONNX Runtime does only for its first session.
template <typename... Args>
bool call_driver(const char* function, Args... args) {
  return call("libcuda.so.1", "cuInit", 0U) && call("libcuda.so.1", function, args...);
}

std::string first_line(const Path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return line;
}

}  // namespace

std::string cpu_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("model name")) return std::string(trim(line.substr(line.find(':') + 1)));
  }
  return "cpu";
}

std::string gpu_name(int index) {
  std::array<char, 256> name{};
  return call_driver("cuDeviceGetName", name.data(), 255, index) ? name.data() : "gpu";
}

int gpu_count() {
  int count = 0;
  return call_driver("cuDeviceGetCount", &count) ? count : 0;
}

EnergyMeter cpu_energy_meter(const Path& powercap) {
  struct Counter {
    Path file;
    double range;
    double last;
  };
  std::vector<Counter> counters;
  std::error_code ignored;
  for (const auto& zone : std::filesystem::directory_iterator(powercap, ignored)) {
    // Zones within a package, and the same package through MMIO, would be counted twice.
    if (!zone.path().filename().string().starts_with("intel-rapl:") ||
        !first_line(zone.path() / "name").starts_with("package"))
      continue;
    const auto now = parse_number(first_line(zone.path() / "energy_uj"));
    if (now)
      counters.push_back(
          {zone.path() / "energy_uj", parse_number(first_line(zone.path() / "max_energy_range_uj")).value_or(0), *now});
  }
  if (counters.empty()) return {};
  return [counters]() mutable {
    double microjoules = 0;
    for (Counter& counter : counters) {
      const double now = parse_number(first_line(counter.file)).value_or(NAN);
      microjoules += now - counter.last + (now < counter.last ? counter.range : 0);
      counter.last = now;
    }
    return microjoules / 1e6;
  };
}

EnergyMeter gpu_energy_meter(int index) {
  // CUDA and NVML can number the boards differently, so the board is found by its address.
  constexpr const char* nvml = "libnvidia-ml.so.1";
  std::array<char, 32> address{};
  void* board = nullptr;
  unsigned long long last = 0;
  if (!call_driver("cuDeviceGetPCIBusId", address.data(), 31, index) || !call(nvml, "nvmlInit_v2") ||
      !call(nvml, "nvmlDeviceGetHandleByPciBusId_v2", address.data(), &board) ||
      !call(nvml, "nvmlDeviceGetTotalEnergyConsumption", board, &last)) {
    return {};
  }
  return [board, last]() mutable {
    const unsigned long long before = last;
    return call(nvml, "nvmlDeviceGetTotalEnergyConsumption", board, &last) ? static_cast<double>(last - before) / 1000
                                                                           : NAN;
  };
}

double mean_power(const EnergyMeter& meter, double seconds, const std::function<void()>& work) {
  if (!meter) return NAN;
  meter();
  const Stopwatch clock;
  while (clock.seconds() < seconds) work();
  const double watts = meter() / clock.seconds();
  return watts > 0 ? watts : NAN;
}

}  // namespace archcast::measure
