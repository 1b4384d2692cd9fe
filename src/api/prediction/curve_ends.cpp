#include "api/prediction/curve_ends.hpp"

#include <map>

#include "core/error.hpp"
#include "data/label_table.hpp"
#include "model/curve_model.hpp"

namespace archcast::api {
namespace {

/// Null if there is none. A label that was learned on only one task or hardware holds for rows that name none.
const model::CurveModel* find_curve_model(const model::Predictor& predictor, const data::LabelSpec& label,
                                          const data::Context& context) {
  const auto outputs = predictor.outputs_of(label.name);
  const std::string& name = context.name(label.per);
  return predictor.curves->find(label.name, name.empty() && outputs.size() == 1 ? outputs.front()->context : name);
}

const model::CurveModel& curve_model_for(const model::Predictor& predictor, const data::LabelSpec& label,
                                         const data::Context& context) {
  if (const model::CurveModel* found = find_curve_model(predictor, label, context)) return *found;
  const std::string& name = context.name(label.per);
  if (name.empty())
    fail("the curves of {} depend on the {}; name it with {}", label.name, data::noun_of(label.per),
         option_name(data::noun_of(label.per)));
  fail("the run has seen no curves of {} on {}; train it on some", label.name, excerpt(name));
}

}  // namespace

bool has_curves_for(const model::Predictor& predictor, const data::Frame& table) {
  return predictor.curves && table.find(predictor.curves->step_column);
}

model::Predictions predict_from_curves(model::Predictor predictor, const data::Frame& table,
                                       const std::vector<data::Subject>& subjects, const Runner& runner) {
  // The verdicts are on what an architecture alone tells.
  for (model::Output& output : predictor.outputs) output.verdict = model::Verdict::useful;
  model::Predictions predictions = predictor.predict(subjects, runner, table.places());
  const data::CurveTable curves(table, subjects, predictor.curves->step_column);
  for (std::size_t at = 0; at < predictions.labels.size(); ++at) {
    const data::LabelSpec& label = *predictor.find_label(predictions.labels[at]);
    if (label.name == data::failure_label) continue;
    std::map<const model::CurveModel*, std::pair<Indices, model::Trainings>> work;
    for (std::size_t training = 0; training < curves.size(); ++training) {
      const data::Curve curve = curves.curve(training, label);
      if (curve.empty()) continue;
      const data::Subject& subject = curves.subject(training);
      const model::CurveModel* model = with_place([&] { return table.place(curves.rows(training).front()); },
                                                  [&] { return &curve_model_for(predictor, label, subject.context); });
      auto& [rows, trainings] = work[model];
      for (const std::size_t row : curves.rows(training)) {
        if (curves.step(row) < curve.steps.front()) continue;
        // A training that has diverged has no end.
        if (data::spells_non_finite(table.text(row, table.find(label.name)))) {
          predictions.estimates[at][row] = {};
          continue;
        }
        rows.push_back(row);
        trainings.architectures.push_back(subject.architecture);
        trainings.curves.push_back(gp::thinned(curve, curves.step(row)));
      }
    }
    for (const auto& [model, own] : work) {
      const data::Estimates ends = model->predict(*predictor.features.structure, own.second, runner.threads);
      for (std::size_t index = 0; index < ends.size(); ++index) {
        data::Estimate& estimate = predictions.estimates[at][own.first[index]];
        estimate = {ends[index].value, ends[index].low, ends[index].high, estimate.outside};
      }
    }
  }
  return predictions;
}

void keep_ends_of_curves(const model::Predictor& predictor, data::Frame& table) {
  if (!has_curves_for(predictor, table)) return;
  // Trainings that have all been cut short have no ends, though the highest step among them would look like one.
  const auto whole_step = [&](const data::Context& context) {
    const model::CurveModel* model = find_curve_model(predictor, predictor.labels.front(), context);
    return model != nullptr ? std::optional(model->trend.last_step) : std::nullopt;
  };
  table = data::CurveTable(table, data::parse_subjects(table, *predictor.space), predictor.curves->step_column)
              .ends(predictor.labels, whole_step);
}

}  // namespace archcast::api
