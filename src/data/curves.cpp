#include "data/curves.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "data/label_table.hpp"

namespace archcast::data {

Curve Curve::until(double step) const {
  const auto count = std::ranges::upper_bound(steps, step) - steps.begin();
  return {{steps.begin(), steps.begin() + count}, {values.begin(), values.begin() + count}};
}

CurveTable::CurveTable(Frame table, std::vector<Subject> subjects, const std::string& step_header)
    : table_(std::move(table)), subjects_(std::move(subjects)), step_column_(table_.require(step_header)) {
  std::vector<Frame::Column> naming;
  for (const char* header : {"trial", "trial_id", "run", "run_id", "seed"}) naming.push_back(table_.find(header));
  std::map<std::pair<Subject, Strings>, std::size_t> positions;
  for (std::size_t row = 0; row < table_.rows(); ++row) {
    if (!(step(row) >= 0)) fail("{}: a step must be a number from 0 up", table_.place(row, step_column_));
    Strings names;
    for (const Frame::Column column : naming) names.push_back(table_.text(row, column));
    const auto [entry, is_new] = positions.try_emplace({subjects_[row], std::move(names)}, size());
    if (is_new) rows_.emplace_back();
    rows_[entry->second].push_back(row);
    double& last = last_steps_[{subjects_[row].context.task_name(), subjects_[row].context.hardware}];
    last = std::max(last, step(row));
  }
  for (Indices& rows : rows_) std::ranges::stable_sort(rows, {}, [&](std::size_t row) { return step(row); });
}

void CurveTable::check_whole() const {
  const auto begins_late = [&](std::size_t training) {
    const double first = step(rows_[training].front());
    return first > std::max(1.0, last_step(training) / 5) && first < last_step(training);
  };
  const std::size_t late = std::ranges::count_if(first_indices(size()), begins_late);
  if (2 * late > size())
    fail(
        "{}: {} of its {} trainings seem to begin halfway. A variable must keep one value through a training, so give "
        "one such as a decaying rate its first value, or leave it out of the space",
        table_.name(), late, size());
}

double CurveTable::last_step(std::size_t training) const {
  const Context& context = subject(training).context;
  return last_steps_.at({context.task_name(), context.hardware});
}

Curve CurveTable::curve(std::size_t training, const LabelSpec& label) const {
  const Frame::Column column = table_.find(label.name);
  Curve curve;
  for (const std::size_t row : rows_[training]) {
    if (!column || table_.cell(row, column).blank() || spells_non_finite(table_.text(row, column))) continue;
    if (!curve.empty() && curve.steps.back() == step(row))
      fail("{}: this training has the step {} twice; give each training its own number in a column \"trial\"",
           table_.place(row, step_column_), step(row));
    curve.add(step(row), parse_label_cell(table_, row, *column, label));
  }
  return curve;
}

Frame CurveTable::ends(const std::vector<LabelSpec>& labels,
                       const std::function<std::optional<double>(const Context&)>& whole_step) const {
  Indices last_rows;
  for (const Indices& rows : rows_) last_rows.push_back(rows.back());
  Frame ends = table_.select(last_rows);
  const Frame::Column stated = state_column(ends);
  std::vector<TrialState> states = trial_states(ends);
  Strings names;
  for (std::size_t training = 0; training < size(); ++training) {
    const auto text_of = [&](const LabelSpec& label) { return ends.text(training, ends.find(label.name)); };
    std::vector<Curve> curves;
    for (const LabelSpec& label : labels) curves.push_back(curve(training, label));
    const auto reaches_its_end = [&](const Curve& own) {
      return !own.empty() && own.steps.back() == step(last_rows[training]);
    };
    TrialState& state = states[training];
    if (std::ranges::any_of(labels, spells_non_finite, text_of)) {
      state = TrialState::failed;
    } else if (ends.text(training, stated).empty()) {
      if (std::ranges::none_of(curves, reaches_its_end)) state = TrialState::failed;
      const std::optional<double> whole = whole_step ? whole_step(subject(training).context) : std::nullopt;
      if (step(last_rows[training]) < whole.value_or(last_step(training))) state = TrialState::stopped;
    }
    names.push_back(name_of(state));
    for (std::size_t label = 0; label < labels.size(); ++label) {
      const Curve& own = curves[label];
      if (const Frame::Column column = ends.find(labels[label].name))
        ends.set(training, *column, state == TrialState::complete && !own.empty() ? own.values.back() : unmeasured);
    }
  }
  set_states(ends, names);
  ends.remove_column(step_column_);
  return ends;
}

}  // namespace archcast::data
