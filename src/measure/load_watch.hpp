#pragma once

#include <functional>
#include <vector>

namespace archcast::measure {

/// Tells whether other work slowed a timing down. It has two signs of that: how long this process waited for a core,
/// and the time of a pulse, which is a small piece of work that is always the same.
class LoadWatch {
 public:
  struct Reading {
    double waiting = 0;  ///< The share of the time for which a thread was ready to run, and had no core.
    double pulse = 0;    ///< In any unit. 0 if none was taken.
  };

  /// Runs `work` on this machine, between two pulses. It uses so many `threads`.
  Reading watch(const std::function<void()>& work, int threads);
  /// For a pulse that was timed elsewhere.
  Reading add_pulse(double time);

  /// For each reading, how far it is off, where above 1 is too far. A pulse is compared with all that were taken.
  std::vector<double> disturbances(const std::vector<Reading>& readings) const;

 private:
  std::vector<double> pulses_;
};

}  // namespace archcast::measure
