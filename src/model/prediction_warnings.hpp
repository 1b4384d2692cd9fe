#pragma once

#include <set>
#include <string>

#include "data/context.hpp"
#include "model/output.hpp"

namespace archcast::model {

/// Gathers the warnings about one call's predictions, so that each is given once.
class PredictionWarnings {
 public:
  /// Notes the estimates of a batch whose rows are at `rows` of `subjects`. It also marks and widens those whose rows
  /// state other conditions than the output was measured under.
  void review(const Output& output, Batch& batch, std::span<const data::Subject> subjects,
              std::span<const std::size_t> rows, data::Estimates& estimates);

  /// Gives one warning for all rows that lie outside, and one for each output whose verdict is against it.
  void warn(std::size_t all_rows, const data::RowPlace& place, const Runner& runner) const;

 private:
  std::set<std::size_t> outside_;
  std::string first_reason_;  ///< Why the first of those lies outside.
  std::set<std::string> verdicts_;
};

}  // namespace archcast::model
