#include "cli/signals.hpp"

#include <atomic>

namespace archcast::cli {
namespace {

std::atomic<bool> requested{false};

}  // namespace

StopGuard::StopGuard() {
  struct sigaction action{};
  action.sa_handler = [](int) { requested = true; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, &interrupt_);
  sigaction(SIGTERM, &action, &terminate_);
}

StopGuard::~StopGuard() {
  sigaction(SIGINT, &interrupt_, nullptr);
  sigaction(SIGTERM, &terminate_, nullptr);
  requested = false;
}

bool stop_requested() { return requested; }

}  // namespace archcast::cli
