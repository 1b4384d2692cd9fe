#include "core/runner.hpp"

#include "core/error.hpp"

namespace archcast::inline core {

void Runner::throw_if_cancelled() const {
  if (cancelled()) throw Interrupted("stopped");
}

Progress::Progress(const Runner& runner, std::string title, std::size_t total)
    : observer_(runner.observer), title_(std::move(title)), total_(total) {
  if (observer_ != nullptr) observer_->begin_stage();
}

Progress::~Progress() {
  if (observer_ != nullptr) observer_->end_stage();
}

void Progress::update(std::size_t done, const std::string& status) {
  const std::scoped_lock lock(mutex_);
  done_ = done;
  if (observer_ != nullptr) observer_->report_progress(title_, done_, total_, status);
}

void Progress::advance() {
  const std::scoped_lock lock(mutex_);
  update(done_ + 1);
}

}  // namespace archcast::inline core
