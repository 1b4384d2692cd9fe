// A table of curves has a row for each step of each training.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "data/context.hpp"
#include "data/frame.hpp"
#include "data/trials.hpp"

namespace archcast::data {

/// One label of one training, at rising steps. All its numbers are finite, and no step is below 0.
struct Curve {
  std::vector<double> steps;
  std::vector<double> values;

  bool empty() const { return steps.empty(); }
  void add(double step, double value) {
    steps.push_back(step);
    values.push_back(value);
  }
  /// The part that is not beyond this step.
  Curve until(double step) const;
};

/// Rows are of one training if they agree in their subject, and in any columns `trial`, `trial_id`, `run`, `run_id` and
/// `seed`.
class CurveTable {
 public:
  /// It takes a subject for each row. Throws a UserError for a step that is blank or below 0.
  CurveTable(Frame table, std::vector<Subject> subjects, const std::string& step_header);

  /// The number of trainings.
  std::size_t size() const { return rows_.size(); }
  const Frame& table() const { return table_; }
  /// In the order of their steps.
  const Indices& rows(std::size_t training) const { return rows_[training]; }
  double step(std::size_t row) const { return table_.number(row, step_column_); }
  const Subject& subject(std::size_t training) const { return subjects_[rows_[training].front()]; }
  /// The highest step on its task and hardware.
  double last_step(std::size_t training) const;

  /// Throws a UserError if most trainings begin late. They are then pieces, of trainings whose variables change.
  void check_whole() const;
  /// It leaves out the rows that have no finite value. Throws a UserError if a step has two.
  Curve curve(std::size_t training, const LabelSpec& label) const;
  /// A label table with a row and a state for each training. Only a complete one has labels, which are its last. Unless
  /// the table says otherwise, one is complete if it has them at the `whole_step` of its context. Where that gives
  /// none, it is last_step().
  Frame ends(const std::vector<LabelSpec>& labels,
             const std::function<std::optional<double>(const Context&)>& whole_step = {}) const;

 private:
  Frame table_;
  std::vector<Subject> subjects_;
  std::size_t step_column_;
  std::vector<Indices> rows_;
  std::map<std::pair<std::string, std::string>, double> last_steps_;  ///< By task and hardware.
};

}  // namespace archcast::data
