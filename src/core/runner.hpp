#pragma once

#include <fmt/format.h>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

namespace archcast::inline core {

/// Hears how work is going, and can cancel it. It may be called from any thread that the work starts. This base class
/// ignores everything.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void note(const std::string& /*message*/) {}
  virtual void warn(const std::string& /*message*/) {}

  /// Stages nest: one that begins before another has ended is a part of it.
  virtual void begin_stage() {}
  virtual void report_progress(const std::string& /*title*/, std::size_t /*done*/, std::size_t /*total*/,
                               const std::string& /*status*/) {}
  virtual void end_stage() {}

  /// Long work asks this often, and stops soon after it turns true.
  virtual bool cancelled() { return false; }
};

/// The number format of the bulk of a network's products in training and sampling.
enum class Precision : std::uint8_t { fp32, tf32, bf16 };

struct Runner;

/// The caller's own way to make the network of a point. No file ever holds it.
struct NetworkFunction {
  /// Writes an ONNX file for the point, which is a JSON object, in an empty folder. Throws a UserError if it cannot.
  std::function<void(const std::string& point, const std::filesystem::path& file, const Runner& runner)> write;
  bool concurrent = false;  ///< Several calls may run at once.
};

/// What a caller passes down to any long work: where it may compute, what it may call, and whom it reports to.
struct Runner {
  std::string device = "auto";  ///< auto, cpu, cuda or cuda:N. Only networks use it.
  int threads = 0;              ///< 0 for every core that the process may use.
  Precision precision = Precision::fp32;
  Observer* observer = nullptr;                    ///< It must outlive the work. With none, the work is silent.
  std::shared_ptr<const NetworkFunction> network;  ///< It gives a space of columns its graphs. It may be null.

  template <typename... Args>
  void note(fmt::format_string<Args...> message, Args&&... args) const {
    if (observer != nullptr) observer->note(fmt::format(message, std::forward<Args>(args)...));
  }

  template <typename... Args>
  void warn(fmt::format_string<Args...> message, Args&&... args) const {
    if (observer != nullptr) observer->warn(fmt::format(message, std::forward<Args>(args)...));
  }

  bool cancelled() const { return observer != nullptr && observer->cancelled(); }
  /// For work that has nothing unsaved.
  void throw_if_cancelled() const;
};

/// Shows nothing, and is cancelled when another runner is.
class SilentObserver final : public Observer {
 public:
  explicit SilentObserver(const Runner& runner) : runner_(runner) {}
  bool cancelled() override { return runner_.cancelled(); }

 private:
  const Runner& runner_;
};

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// One stage of work, which reports to the runner's observer for as long as it lives. Threads may share it.
class Progress {
 public:
  Progress(const Runner& runner, std::string title, std::size_t total);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void update(std::size_t done, const std::string& status = "");
  void advance();

 private:
  Observer* observer_;
  std::string title_;
  std::size_t total_;
  std::size_t done_ = 0;
  std::recursive_mutex mutex_;
};

}  // namespace archcast::inline core
