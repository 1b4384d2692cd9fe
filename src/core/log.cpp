#include "core/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <indicators/progress_bar.hpp>
#include <iostream>

namespace archcast {
namespace {

std::atomic<int> living = 0;

bool on_terminal() { return ::isatty(STDERR_FILENO) != 0; }

constexpr const char* clear_line = "\r\033[K";

}  // namespace

void log_line(bool warning, const std::string& message) {
  static spdlog::logger logger = [] {
    spdlog::logger made("archcast", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern(fmt::format("{}%v", on_terminal() ? clear_line : ""));
    return made;
  }();
  logger.log(warning ? spdlog::level::warn : spdlog::level::info, "{}{}", warning ? "warning: " : "", message);
}

struct Progress::Bar : indicators::ProgressBar {
  Bar(const std::string& title, std::size_t total)
      : ProgressBar(indicators::option::PrefixText{title + " "}, indicators::option::BarWidth{20},
                    indicators::option::MaxProgress{total}, indicators::option::ShowPercentage{true},
                    indicators::option::Stream{std::cerr}) {}
};

Progress::Progress(std::string title, std::size_t total) : title_(std::move(title)), total_(total) {
  if (living++ > 0) shown_ = INFINITY;  // it is part of longer work, whose own progress is shown
}

Progress::~Progress() {
  --living;
  if (bar_) std::cerr << clear_line;
}

void Progress::update(std::size_t done, const std::string& status) {
  static const bool terminal = on_terminal();
  done_ = done;
  const double now = clock_.seconds();
  if (done >= total_ || now - shown_ < (terminal ? 0.2 : 10)) return;
  shown_ = now;
  const std::string detail = fmt::format("{}/{}, {:.0f} s{}{}", done, total_, now, status.empty() ? "" : ", ", status);
  if (!terminal) return note("{}: {}", title_, detail);
  if (!bar_) bar_ = std::make_unique<Bar>(title_, total_);
  bar_->set_option(indicators::option::PostfixText{detail});
  bar_->set_progress(done);
}

}  // namespace archcast
