#include "cli/console.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>
#include <indicators/progress_bar.hpp>

#include <iostream>

#include "cli/signals.hpp"
#include "core/error.hpp"

namespace archcast::cli {
namespace {

constexpr const char* clear_line = "\r\033[K";

class Console final : public Observer {
 public:
  Console() { logger_.set_pattern(fmt::format("{}%v", terminal_ ? clear_line : "")); }

  void note(const std::string& message) override { logger_.info("{}", with_flags(message)); }
  void warn(const std::string& message) override { logger_.warn("warning: {}", with_flags(message)); }
  bool cancelled() override { return stop_requested(); }

  void begin_stage() override {
    const std::scoped_lock lock(mutex_);
    if (depth_++ > 0) return;
    clock_ = {};
    shown_at_ = 0;
  }

  void end_stage() override {
    const std::scoped_lock lock(mutex_);
    if (--depth_ > 0 || !bar_) return;
    bar_.reset();
    std::cerr << clear_line;
  }

  /// Only the outermost stage is shown, and short work shows nothing.
  void report_progress(const std::string& title, std::size_t done, std::size_t total,
                       const std::string& status) override {
    const std::scoped_lock lock(mutex_);
    const double now = clock_.seconds();
    if (depth_ > 1 || done >= total || now - shown_at_ < (terminal_ ? 0.2 : 10)) return;
    shown_at_ = now;
    const std::string detail = fmt::format("{}/{}, {:.0f} s{}{}", done, total, now, status.empty() ? "" : ", ", status);
    if (!terminal_) return note(title + ": " + detail);

    namespace option = indicators::option;
    if (!bar_)
      bar_.emplace(option::PrefixText{title + " "}, option::BarWidth{20}, option::MaxProgress{total},
                   option::ShowPercentage{true}, option::Stream{std::cerr});
    bar_->set_option(option::PostfixText{detail});
    bar_->set_progress(done);
  }

 private:
  bool terminal_ = ::isatty(STDERR_FILENO) != 0;
  spdlog::logger logger_{"archcast", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  std::mutex mutex_;
  int depth_ = 0;
  Stopwatch clock_;
  double shown_at_ = 0;
  std::optional<indicators::ProgressBar> bar_;
};

}  // namespace

Runner console_runner() {
  static Console console;
  return {.observer = &console};
}

std::string with_flags(const std::string& message) {
  std::string opening = option_name("");
  const char closing = opening.back();
  opening.pop_back();

  std::string result = message;
  for (auto at = result.find(opening); at != std::string::npos; at = result.find(opening, at)) {
    const auto end = result.find(closing, at + opening.size());
    if (end == std::string::npos) break;
    const bool is_one_letter = end == at + opening.size() + 1;
    result.erase(end, 1).replace(at, opening.size(), is_one_letter ? "-" : "--");
  }
  return result;
}

std::string program_name() {
  const char* name = std::getenv("ARCHCAST_COMMAND");
  return name == nullptr ? "archcast" : name;
}

}  // namespace archcast::cli
