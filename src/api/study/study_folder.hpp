#pragma once

#include <functional>

#include "api/run/folder.hpp"
#include "api/study/trial_log.hpp"
#include "search/aim.hpp"

namespace archcast::api {

/// The run folder in which a study keeps its trials and its page.
class StudyFolder {
 public:
  /// Claims it, as RunFolder::claim() does. `more` has further settings that may not change when it is resumed.
  StudyFolder(const Path& path, bool resume, const space::Space& space, const search::Aim& aim, const Json& more);

  const RunFolder& run() const { return run_; }
  Path trials_file() const { return run_.path() / "trials.csv"; }
  Path curves_file() const { return run_.path() / "curves.csv"; }

  TrialTables read() const;
  /// Running trials are only among the curves.
  void write(const TrialTables& tables) const;
  void write_page(const std::function<std::string()>& page);
  /// Whether it is time to show what running trials have reported.
  bool should_refresh() const;

 private:
  RunFolder run_;
  Stopwatch since_page_;
  double page_seconds_ = 0;
};

}  // namespace archcast::api
