#pragma once

#include <fmt/format.h>

#include <chrono>
#include <memory>
#include <string>
#include <utility>

namespace archcast {

/// Messages go to standard error, which leaves standard output to results.
void log_line(bool warning, const std::string& message);

template <typename... Args>
void note(fmt::format_string<Args...> message, Args&&... args) {
  log_line(false, fmt::format(message, std::forward<Args>(args)...));
}

template <typename... Args>
void warn(fmt::format_string<Args...> message, Args&&... args) {
  log_line(true, fmt::format(message, std::forward<Args>(args)...));
}

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// A bar on a terminal, and a line every ten seconds elsewhere. Short work shows nothing.
class Progress {
 public:
  Progress(std::string title, std::size_t total);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void update(std::size_t done, const std::string& status = "");
  void advance() { update(done_ + 1); }

 private:
  struct Bar;
  std::string title_;
  std::size_t total_;
  std::size_t done_ = 0;
  Stopwatch clock_;
  double shown_ = 0;
  std::unique_ptr<Bar> bar_;
};

}  // namespace archcast
