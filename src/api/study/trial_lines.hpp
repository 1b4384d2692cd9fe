#pragma once

#include <string_view>

#include "search/surrogate_model.hpp"

namespace archcast::api {

/// Reads the lines that one trial's command prints. Of the entries that are neither a goal nor limited, it passes over
/// those that are no possible measurement.
class TrialLines {
 public:
  /// Both must outlive this.
  TrialLines(const space::Space& space, const std::vector<search::PriorSources>& quantities, bool has_steps)
      : space_(space), quantities_(quantities), has_steps_(has_steps) {}

  /// A reading, if the line has a step and a goal or limited label. Throws a UserError if one of those is wrong, or
  /// shows that the trial has diverged.
  std::optional<search::Reading> add(std::string_view line);
  /// The labels of the last line, unless that was a reading. Throws a UserError if the trial has not given every label.
  search::Labels final_labels() const;

 private:
  bool is_wanted(const std::string& key) const;
  search::Labels labels_in(const Json& object) const;

  const space::Space& space_;
  const std::vector<search::PriorSources>& quantities_;
  bool has_steps_;
  std::string last_line_;
  search::Labels reported_;
};

}  // namespace archcast::api
