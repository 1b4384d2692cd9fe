#include "api/study/outage.hpp"

namespace archcast::api {

std::vector<int> trials_in_outage(const TrialLog& log, int after) {
  std::vector<int> in_a_row;
  double worked = 0;
  double failed = 0;
  for (const auto& [number, logged] : log.trials()) {
    if (logged.is_running()) continue;
    const bool has_failed = logged.trial.state == data::TrialState::failed;
    if (has_failed && number > after) {
      in_a_row.push_back(number);
      continue;
    }
    failed += std::exchange(in_a_row, {}).size();
    ++(has_failed ? failed : worked);
  }
  // Such a run could have begun after each trial that worked. The rate of failure has a uniform prior.
  double expected_runs = worked;
  for (std::size_t at = 0; at < in_a_row.size(); ++at) expected_runs *= (failed + at + 1) / (worked + failed + at + 2);
  constexpr std::size_t fewest = 5;
  constexpr double false_alarms = 0.05;
  return in_a_row.size() >= fewest && expected_runs < false_alarms ? in_a_row : std::vector<int>();
}

std::vector<int> outage_to_forgive(const TrialLog& log) {
  const std::vector<int> outage = trials_in_outage(log);
  if (outage.empty()) return {};
  const auto before = std::make_reverse_iterator(log.trials().find(outage.front()));
  const int last_worked = before == log.trials().rend() ? 0 : before->first;
  return log.last_cancelled() > last_worked ? std::vector<int>() : outage;
}

}  // namespace archcast::api
