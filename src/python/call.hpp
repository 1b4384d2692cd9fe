#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "api/backend.hpp"

namespace archcast::python {

/// One call from Python. The work runs on a thread of its own and never touches the interpreter. The caller's thread
/// asks this how it is going, and can cancel it.
class Call final : public Observer {
 public:
  using Message = std::pair<bool, std::string>;                     ///< Whether it is a warning, and its text.
  using Stage = std::tuple<std::string, std::size_t, std::size_t>;  ///< Its title, the steps done, and all its steps.

  Call(std::string device, int threads) : device_(std::move(device)), threads_(threads) {}

  Runner runner() {
    Runner runner{.device = device_, .threads = threads_, .observer = this};
    api::check_device(runner);
    return runner;
  }

  void cancel() { cancelled_ = true; }

  /// Those since the last time.
  std::vector<Message> take_messages() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(messages_, {});
  }

  /// The outermost one that is under way.
  std::optional<Stage> stage() {
    const std::scoped_lock lock(mutex_);
    return stage_;
  }

  bool cancelled() override { return cancelled_; }
  void note(const std::string& message) override { add({false, message}); }
  void warn(const std::string& message) override { add({true, message}); }
  void begin_stage() override { ++depth_; }

  void end_stage() override {
    const std::scoped_lock lock(mutex_);
    if (--depth_ == 0) stage_.reset();
  }

  void report_progress(const std::string& title, std::size_t done, std::size_t total,
                       const std::string& /*status*/) override {
    const std::scoped_lock lock(mutex_);
    if (depth_ == 1) stage_ = {title, done, total};
  }

 private:
  void add(Message message) {
    const std::scoped_lock lock(mutex_);
    messages_.push_back(std::move(message));
  }

  std::string device_;
  int threads_;
  std::atomic<bool> cancelled_ = false;
  std::atomic<int> depth_ = 0;
  std::mutex mutex_;
  std::vector<Message> messages_;
  std::optional<Stage> stage_;
};

}  // namespace archcast::python
