#include "measure/load_watch.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <map>
#include <numeric>
#include "core/files.hpp"
#include "core/parallel.hpp"
#include "core/runner.hpp"
#include "core/statistics.hpp"

namespace archcast::measure {

namespace {

/// Both are above what an idle virtual machine shows, and below what one competing process causes.
constexpr double tolerable_waiting = 0.1;
constexpr double tolerable_slowing = 0.15;

/// By thread, the seconds that it has waited for a core. Empty where the kernel does not count those.
std::map<Path, double> waiting_times() {
  std::map<Path, double> seconds;
  std::error_code ignored;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task", ignored)) {
    double running_ns = 0;
    double waiting_ns = 0;
    if (std::ifstream(thread.path() / "schedstat") >> running_ns >> waiting_ns)
      seconds[thread.path()] = waiting_ns / 1e9;
  }
  return seconds;
}

/// It keeps the arithmetic units busy, so a lower clock or a busy sibling thread slows it. The fastest of a few counts,
/// which leaves out interrupts.
double time_pulse() {
  double fastest = INFINITY;
  for (int repeat = 0; repeat < 4; ++repeat) {
    volatile float factor = 0.5F;
    std::array<float, 1024> values{};
    const Stopwatch clock;
    for (int round = 0; round < 400; ++round) {
      const float own = factor;
      for (float& value : values) value = (value * own) + 1;
    }
    factor = std::accumulate(values.begin(), values.end(), 0.0F);
    fastest = std::min(fastest, clock.seconds());
  }
  return fastest;
}

}  // namespace

LoadWatch::Reading LoadWatch::watch(const std::function<void()>& work, int threads) {
  const double first_pulse = time_pulse();
  std::map<Path, double> before = waiting_times();
  const Stopwatch clock;
  work();
  const double seconds = clock.seconds();
  double waited = 0;
  for (const auto& [thread, total] : waiting_times()) waited = std::max(waited, total - before[thread]);
  // Wide vector instructions lower some processors' clocks for a moment, so only two slow pulses count.
  Reading reading = add_pulse(std::min(first_pulse, time_pulse()));
  // More threads than cores wait for each other.
  if (threads <= thread_count(0)) reading.waiting = waited / seconds;
  return reading;
}

LoadWatch::Reading LoadWatch::add_pulse(double time) {
  pulses_.push_back(time);
  return {.pulse = time};
}

std::vector<double> LoadWatch::disturbances(const std::vector<Reading>& readings) const {
  // Other work only ever slows a machine down, and a core that has been idle may run fast for a short while.
  const double usual = pulses_.empty() ? 1 : quantile(pulses_, 0.25);
  std::vector<double> result;
  for (const auto& [waiting, pulse] : readings)
    result.push_back(std::max(waiting / tolerable_waiting, ((pulse / usual) - 1) / tolerable_slowing));
  return result;
}

}  // namespace archcast::measure
