#pragma once

#include "api/study/trial_log.hpp"
#include "report/page.hpp"
#include "search/optimizer.hpp"

namespace archcast::api {

/// Adds each winner's trial and best step to its row.
void add_trial_columns(data::Frame& table, const TrialLog& log, const std::vector<search::TrialSummary>& winners);

/// What a study has found so far, in its several forms. The arguments must outlive it, and not change meanwhile.
class StudyResults {
 public:
  /// It has `count` winners, or the whole front.
  StudyResults(search::Optimizer& optimizer, const TrialLog& log, const search::Aim& aim, std::size_t count = 5);

  const std::vector<search::TrialSummary>& winners() const { return winners_; }

  /// For people. Architectures that would not fit a terminal are only spelled out if it is `wide`.
  report::Grid grid(std::size_t count, bool wide) const;

  std::string title() const;
  std::size_t count(data::TrialState state) const;
  /// Such as "40 trials, of which 3 failed".
  std::string effort() const;
  /// What a reader must know before relying on the winners.
  Strings cautions() const;
  /// As HTML.
  std::string page() const;

 private:
  report::Chart plot_progress() const;
  report::Chart plot_front() const;
  report::Chart plot_curves(const search::Goal& goal) const;
  report::Chart chart(std::string title, std::string x_label, std::vector<report::Series> series) const;
  /// Blank for a row of the earlier table.
  std::string trial_of(const search::TrialSummary& summary) const;

  const search::Optimizer& optimizer_;
  const TrialLog& log_;
  const search::Aim& aim_;
  std::vector<search::TrialSummary> all_;
  std::vector<search::TrialSummary> winners_;
  std::map<space::Architecture, int> first_trial_;
};

}  // namespace archcast::api
