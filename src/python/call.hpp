#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "api/backend.hpp"
#include "core/error.hpp"
#include "core/shell.hpp"

namespace archcast::python {

/// One call from Python. The work runs on a thread of its own and enters the interpreter only for a function of the
/// user's. The caller's thread asks this how it is going, and can cancel it.
class Call final : public Observer {
 public:
  using Message = std::pair<bool, std::string>;                     ///< Whether it is a warning, and its text.
  using Stage = std::tuple<std::string, std::size_t, std::size_t>;  ///< Its title, the steps done, and all its steps.

  /// It takes a point as JSON and the file to write, and returns why it could not, or nothing.
  using Network = std::function<std::string(const std::string&, const Path&)>;

  Call(std::string device, int threads, const Network& network) : device_(std::move(device)), threads_(threads) {
    const auto write = [network](const std::string& point, const Path& file, const Runner& /*runner*/) {
      const std::string failure = network(point, file);
      if (!failure.empty()) fail("the function failed{}", quote_last_lines(failure));
    };
    if (network) network_ = std::make_shared<NetworkFunction>(NetworkFunction{write});
  }
  bool has_network() const { return network_ != nullptr; }

  Runner runner() {
    Runner runner{.device = device_, .threads = threads_, .observer = this, .network = network_};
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
  std::shared_ptr<const NetworkFunction> network_;
  std::atomic<bool> cancelled_ = false;
  std::atomic<int> depth_ = 0;
  std::mutex mutex_;
  std::vector<Message> messages_;
  std::optional<Stage> stage_;
};

}  // namespace archcast::python
