#pragma once

#include <csignal>
#include <stdexcept>

namespace archcast::cli {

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

}  // namespace archcast::cli
