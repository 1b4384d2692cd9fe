#pragma once

#include <csignal>
#include <stdexcept>

namespace archcast {

/// Thrown by work that stopped at a signal, once it has saved what it can.
class Interrupted : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// While one lives, SIGINT and SIGTERM only ask for a stop.
class StopGuard {
 public:
  StopGuard();
  ~StopGuard();
  StopGuard(const StopGuard&) = delete;
  StopGuard& operator=(const StopGuard&) = delete;

 private:
  struct sigaction interrupt_{};
  struct sigaction terminate_{};
};

bool stop_requested();
/// For work that has nothing unsaved.
void throw_if_stopped();

}  // namespace archcast
