#pragma once

#include <map>
#include <vector>

#include "api/result_columns.hpp"
#include "core/files.hpp"
#include "data/frame.hpp"
#include "search/trial.hpp"

namespace archcast::api {

struct LoggedTrial {
  search::Trial trial;
  double seconds = unmeasured;
};

/// The finished trials of an optimisation, which its trials.csv always holds. docs/formats.md has the columns.
class TrialLog {
 public:
  /// Reads the file if there is one. Its rows get the context's task and hardware.
  TrialLog(Path file, space::SpacePtr space, data::Context context);

  /// Whether a label of this name would be taken for one of the log's own columns.
  static bool is_reserved(const space::Space& space, const std::string& label);

  /// By their numbers, which start at 1.
  const std::map<int, LoggedTrial>& trials() const { return trials_; }
  const Path& file() const { return file_; }
  const data::Context& context() const { return context_; }
  void add(int number, LoggedTrial trial);

  /// A label table of the `earlier` trials, which have no number, and then of its own.
  data::Frame table(const std::vector<search::Trial>& earlier = {}) const;

 private:
  Path file_;
  space::SpacePtr space_;
  data::Context context_;
  std::map<int, LoggedTrial> trials_;
};

}  // namespace archcast::api
