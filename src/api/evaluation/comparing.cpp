#include "api/evaluation/comparing.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "eval/evaluate.hpp"
#include "model/routing.hpp"

namespace archcast::api {
namespace {

/// Says which run each warning is about.
class NamingObserver final : public Observer {
 public:
  NamingObserver(std::string name, const Runner& runner) : name_(std::move(name)), runner_(runner) {}
  void warn(const std::string& message) override { runner_.warn("{}: {}", name_, message); }
  bool cancelled() override { return runner_.cancelled(); }

 private:
  std::string name_;
  const Runner& runner_;
};

struct Contender {
  const Run& run;
  std::optional<data::Dataset> dataset;
};

/// Whether the rows of one run have the known features that the other needs.
bool has_inputs_for(const model::Predictor& source, const model::Predictor& other) {
  const Strings known = source.features.structure->known_names();
  return std::ranges::all_of(other.features.structure->known_names(),
                             [&](const std::string& name) { return position(known, name).has_value(); });
}

/// The same rows for a run whose space may have other ranges or choices.
data::Dataset in_space_of(const Run& run, data::Dataset dataset) {
  const space::Space& own = *run.predictor.space;
  if (own.spec() == dataset.space->spec()) return dataset;
  for (std::size_t row = 0; row < dataset.subjects.size(); ++row) {
    space::Architecture& architecture = dataset.subjects[row].architecture;
    const space::Architecture parsed =
        with_place([&] { return fmt::format("{} cannot predict all rows of the other run", run.name.string()); },
                   [&] { return own.parse(dataset.space->spell(architecture)); });
    architecture.choices = parsed.choices;
    // A spelling need not state every number.
    if (std::ranges::count(parsed.numbers, space::unstated) == 0) architecture.numbers = parsed.numbers;
  }
  dataset.space = run.predictor.space;
  return dataset;
}

/// Whether two names can stand for one task or hardware. A row that names none is predicted for whichever the run has.
bool may_be_same(const std::string& name, const std::string& other) {
  return name.empty() || other.empty() || name == other;
}

/// Blanks each label of a test row that was learned for the same architecture and context. Returns how many it blanked.
std::size_t blank_learned_labels(const data::Dataset& of_run, const data::Context& chosen, data::Dataset& dataset) {
  std::map<std::string, Indices> learned;
  for (const std::size_t row : of_run.split.learned())
    learned[data::split_identity(*of_run.space, of_run.subjects[row].architecture)].push_back(row);

  std::size_t count = 0;
  for (const std::size_t row : dataset.split.rows(data::Part::test)) {
    const data::Subject& subject = dataset.subjects[row];
    const Indices& twins = learned[data::split_identity(*dataset.space, subject.architecture)];
    for (std::size_t label = 0; label < dataset.labels.size(); ++label) {
      const data::Per per = dataset.labels[label].per;
      const auto own_label = of_run.find_label(dataset.labels[label].name);
      const auto was_learned = [&](std::size_t twin) {
        const std::string& context = of_run.subjects[twin].context.name(per);
        return own_label && !std::isnan(of_run.values[*own_label][twin]) &&
               (may_be_same(context, subject.context.name(per)) || context == chosen.name(per));
      };
      if (std::isnan(dataset.values[label][row]) || std::ranges::none_of(twins, was_learned)) continue;
      dataset.values[label][row] = unmeasured;
      ++count;
    }
  }
  return count;
}

/// The same for layers, blocks and networks, whose rows it marks as unused.
std::size_t drop_learned_measurements(const data::Dataset& of_run, const data::Context& chosen,
                                      data::Dataset& dataset) {
  std::map<std::pair<std::string, std::vector<graph::Layer>>, std::set<std::string>> learned;
  for (const std::size_t row : of_run.measurement_split.learned())
    learned[{of_run.measurements[row].network, of_run.measurements[row].layers}].insert(
        of_run.measurements[row].hardware);

  std::size_t count = 0;
  for (const std::size_t at : dataset.measurement_split.rows(data::Part::test)) {
    const data::Measurement& row = dataset.measurements[at];
    const auto is_own = [&](const std::string& hardware) {
      return may_be_same(hardware, row.hardware) || hardware == chosen.hardware;
    };
    if (std::ranges::none_of(learned[{row.network, row.layers}], is_own)) continue;
    dataset.measurement_split.parts[at] = data::Part::unused;
    ++count;
  }
  return count;
}

void leave_out_learned(const Contender& contender, const data::Context& chosen, data::Dataset& dataset,
                       const Runner& runner) {
  const auto& [run, of_run] = contender;
  if (!of_run) {
    runner.warn(
        "{}: a model file does not list the rows that it learned from; if these are among them, they flatter it",
        run.name.string());
    return;
  }
  const std::size_t count =
      blank_learned_labels(*of_run, chosen, dataset) + drop_learned_measurements(*of_run, chosen, dataset);
  if (count > 0)
    runner.warn("{} has learned from {}, which the comparison leaves out", run.name.string(), count_of(count, "label"));
}

bool has_labelled_test_rows(const data::Dataset& dataset) {
  const Indices rows = dataset.split.rows(data::Part::test);
  const auto is_measured = [&](const std::vector<double>& values) {
    return std::ranges::any_of(rows, [&](std::size_t row) { return !std::isnan(values[row]); });
  };
  return std::ranges::any_of(dataset.values, is_measured) || !dataset.measurement_split.rows(data::Part::test).empty();
}

/// The predictions of `other`, in the order of the rows of `own`. Empty unless both have the same rows.
std::vector<double> aligned_predictions(const eval::HeldOut& own, const eval::HeldOut& other) {
  if (own.subjects.empty())
    return own.model.measured == other.model.measured ? other.model.predicted : std::vector<double>();
  std::map<std::size_t, double> by_subject;
  for (std::size_t at = 0; at < other.subjects.size(); ++at) by_subject[other.subjects[at]] = other.model.predicted[at];
  std::vector<double> predicted;
  for (const std::size_t subject : own.subjects) {
    if (!by_subject.contains(subject)) return {};
    predicted.push_back(by_subject[subject]);
  }
  return predicted;
}

/// The rows to compare on, marked as test rows, in the space of the run that they were read for.
data::Dataset rows_to_compare(const Contender& first, const Contender& second, const EvaluationRequest& request) {
  const auto can_give_rows = [&](const Contender& source, const Contender& other) {
    return has_inputs_for(source.run.predictor, other.run.predictor) &&
           (!request.table.empty() || (source.dataset && has_labelled_test_rows(*source.dataset)));
  };
  const std::string both = fmt::format("{} and {}", first.run.name.string(), second.run.name.string());
  if (!has_inputs_for(first.run.predictor, second.run.predictor) &&
      !has_inputs_for(second.run.predictor, first.run.predictor))
    fail("{} each need a column of data.features that the other lacks", both);
  if (!can_give_rows(first, second) && !can_give_rows(second, first))
    fail("{} have no held-out rows that both can predict; name a table to compare them on", both);
  const Contender& source = can_give_rows(first, second) ? first : second;
  if (request.table.empty()) return source.dataset.value();

  data::Dataset dataset = read_rows_to_evaluate(source.run, request);
  dataset.split.parts.assign(dataset.subjects.size(), data::Part::test);
  dataset.measurement_split.parts.assign(dataset.measurements.size(), data::Part::test);
  return dataset;
}

}  // namespace

std::vector<LabelComparison> compare_runs(const Run& first, const Run& second, const EvaluationRequest& request) {
  first.require_outputs();
  second.require_outputs();
  if (first.predictor.space->name() != second.predictor.space->name())
    fail("{} is of the space {}, and {} of {}", first.name.string(), first.predictor.space->name(),
         second.name.string(), second.predictor.space->name());

  const Runner& runner = request.runner;
  const eval::EvaluateOptions how{
      .rows = eval::EvaluatedRows::test,
      .chosen = request.context.resolve(std::array{first.predictor, second.predictor}, runner)};
  const std::array<Contender, 2> both{{{first, first.dataset(runner)}, {second, second.dataset(runner)}}};
  data::Dataset for_first = in_space_of(first, rows_to_compare(both[0], both[1], request));
  leave_out_learned(both[0], how.chosen, for_first, runner);
  data::Dataset for_second = in_space_of(second, for_first);
  leave_out_learned(both[1], how.chosen, for_second, runner);
  for_first.values = for_second.values;
  for_first.measurement_split = for_second.measurement_split;
  if (!has_labelled_test_rows(for_first))
    fail("every row was learned from by {} or {}; name a table of new measurements, or train both with the same split",
         first.name.string(), second.name.string());

  const auto predict = [&](const Run& run, const data::Dataset& dataset) {
    return with_place([&] { return run.name.string(); },
                      [&] {
                        if (!dataset.subjects.empty()) model::check_chosen_context(run.predictor, how.chosen);
                        NamingObserver observer(run.name.string(), runner);
                        Runner naming = runner;
                        naming.observer = &observer;
                        return eval::predict_held_out(run.predictor, dataset, how, naming);
                      });
  };
  const std::vector<eval::HeldOut> of_second = predict(second, for_second);
  std::vector<LabelComparison> comparisons;
  for (const eval::HeldOut& own : predict(first, for_first)) {
    for (const eval::HeldOut& other : of_second) {
      if (other.label != own.label || other.kind != own.kind) continue;
      const std::vector<double> predicted = aligned_predictions(own, other);
      if (!predicted.empty())
        comparisons.push_back({own.label, own.kind, eval::compare_predictions(own, predicted, request.seed)});
    }
  }
  if (comparisons.empty())
    fail("{} and {} predict no label of these rows in common", first.name.string(), second.name.string());
  return comparisons;
}

data::Frame table_of_comparisons(const std::vector<LabelComparison>& comparisons) {
  constexpr std::array<const char*, 3> winner_names{"neither", "first", "second"};
  data::Frame table({"label", "of", "rows", "metric", "first", "second", "difference_lo", "difference_hi", "better"});
  for (const auto& [label, kind, comparison] : comparisons) {
    for (const auto& [metric, gap] : {std::pair("kendall", comparison.ranking),
                                      std::pair(comparison.relative_error ? "mape" : "mae", comparison.error)})
      table.add_row({label, kind == "labels" ? "architectures" : kind, comparison.rows, metric, gap.first, gap.second,
                     gap.low, gap.high, winner_names[static_cast<int>(gap.winner())]});
  }
  return table;
}

}  // namespace archcast::api
