#include "search/surrogate_model.hpp"

#include "search/stand_in.hpp"

#include <algorithm>

#include "model/regressors/transfer_regressor.hpp"
#include "model/routing.hpp"
#include "model/transfer.hpp"

namespace archcast::search {

namespace {

/// It is not yet known whether a prediction will be used, so the warnings about it have to wait.
struct WarningList final : Observer {
  void warn(const std::string& message) override { messages.push_back(message); }

  Strings messages;
};

PriorSources with_stand_ins(PriorSources known) {
  known.is_stand_in = known.prediction && needs_built_graphs(*known.prediction);
  if (known.prediction) known.prediction = stand_in_for(*known.prediction);
  for (Quantity& source : known.sources) source = stand_in_for(source);
  return known;
}

}  // namespace

PriorSources PriorSources::gather(const std::string& name,
                                  const std::vector<std::shared_ptr<const model::Predictor>>& earlier,
                                  const model::Predictor& blank, const data::Context& context, bool relearned) {
  PriorSources known{data::default_label(name)};
  if (is_exact_cost(*blank.space, name)) {
    known.prediction = exact_cost(name, std::make_shared<model::Predictor>(blank));
    return with_stand_ins(std::move(known));
  }
  WarningList warnings;
  const Runner listening{.observer = &warnings};
  for (const auto& predictor : earlier) {
    const data::LabelSpec* label = predictor->find_label(name);
    if (label == nullptr) continue;
    known.label = *label;

    std::vector<const model::Output*> sources = model::transfer_sources(*predictor, *label);
    gp::Vector likeness;
    const model::Output* own = nullptr;
    model::TaskCode task;
    try {
      model::Router router(*predictor, listening);
      own = &router.require(*label, context);
      if (own->any_task) task = router.task_code(context);
      likeness = model::likeness_of_sources(*predictor, *label, context);
    } catch (const UserError& error) {
      own = nullptr;
      known.refusal = error.what();
    }
    const std::string& wanted = context.name(label->per);
    if (own != nullptr && !known.prediction) known.prediction = {name, predictor, *own, task};
    // The prediction from a description is a weighted mean of the sources, and so no further one.
    if (own != nullptr && own->origin != model::Origin::shared && !wanted.empty() &&
        std::ranges::count(sources, own) == 0)
      sources.push_back(own);

    for (Eigen::Index at = 0; at < std::ssize(sources); ++at) {
      const model::Output* source = sources[at];
      if (relearned && (source == own || source->source_only)) continue;
      // One that needs a task's images stands for a typical task if it has none.
      if (source->any_task && task.empty()) source = predictor->shared_output(name);
      if (source == nullptr) continue;
      known.sources.push_back({name, predictor, *source, source->any_task ? task : model::TaskCode()});
      known.likeness.push_back(at < likeness.size() ? likeness[at] : 1);
    }
  }
  known.cautions = warnings.messages;
  return with_stand_ins(std::move(known));
}

void check_labels(const std::vector<PriorSources>& quantities, const Labels& labels) {
  Strings given;
  for (const auto& [name, value] : labels) given.push_back(name);
  Strings measurable;
  for (const PriorSources& quantity : quantities) {
    const std::string& name = quantity.label.name;
    if (!labels.contains(name) && !quantity.prediction)
      fail("it has no number for {}{}", name,
           quantity.refusal.empty() ? did_you_mean(name, given)
                                    : ", and the runs cannot predict that: " + quantity.refusal);
    if (!quantity.prediction || !quantity.prediction->exact) measurable.push_back(name);
  }
  if (std::ranges::none_of(measurable, [&](const std::string& name) { return labels.contains(name); }))
    fail("it has no number for {}", listing(measurable));
}

SurrogateModel::SurrogateModel(PriorSources priors, Role role, std::shared_ptr<const model::Predictor> blank,
                               const Architectures& reference, std::uint64_t seed, Runner runner)
    : priors_(std::move(priors)),
      role_(role),
      blank_(std::move(blank)),
      reference_(reference),
      seed_(seed),
      runner_(std::move(runner)),
      measured_(!priors_.prediction) {
  if (measured_) return;
  std::vector<double> values;
  for (const data::Estimate& estimate : predict(reference)) values.push_back(estimate.value);
  prediction_scale_ = gp::Warp::standardising({}, values);
}

data::Estimates SurrogateModel::predict(const Architectures& architectures) const {
  return architectures.empty() ? data::Estimates() : priors_.prediction.value().predict(architectures, runner_);
}

gp::TransferInputs SurrogateModel::inputs(const Architectures& architectures) {
  const model::StructureFeatures& structure = *blank_->features.structure;
  const Eigen::Index sources = std::ssize(priors_.sources);
  constexpr std::size_t most_remembered_cells = 20'000'000;
  if (remembered_.size() * (sources + structure.width()) > most_remembered_cells) remembered_.clear();

  Architectures fresh;
  std::ranges::copy_if(architectures, std::back_inserter(fresh),
                       [&](const space::Architecture& one) { return !remembered_.contains(one); });
  if (!fresh.empty()) {
    gp::FeatureMatrix rows(fresh.size(), sources + structure.width());
    rows.rightCols(structure.width()) = structure.compute(fresh, runner_.threads);
    // The sources of one model share a batch, and so its features.
    std::map<const model::Predictor*, model::Batch> batches;
    for (Eigen::Index at = 0; at < sources; ++at) {
      const Quantity& source = priors_.sources[at];
      const model::Batch batch(source.predictor->features, fresh, {}, runner_);
      rows.col(at) =
          model::TransferRegressor::predict_sources({source.output.regressor}, source.task,
                                                    batches.try_emplace(source.predictor.get(), batch).first->second)
              .cast<float>();
    }
    for (std::size_t row = 0; row < fresh.size(); ++row) remembered_[fresh[row]] = rows.row(row);
  }

  gp::TransferInputs result{gp::Matrix(architectures.size(), sources),
                            gp::FeatureMatrix(architectures.size(), structure.width())};
  for (std::size_t row = 0; row < architectures.size(); ++row) {
    const Eigen::RowVectorXf& cells = remembered_.at(architectures[row]);
    result.sources.row(row) = cells.head(sources).cast<double>();
    result.structure.row(row) = cells.tail(structure.width());
  }
  return result;
}

gp::TransferPrior SurrogateModel::prior() {
  return {.label = label(),
          .structure_blocks = blank_->features.structure->blocks(),
          .reference = inputs(reference_),
          .likeness = gp::as_vector(priors_.likeness),
          .seed = seed_};
}

void SurrogateModel::learn(const Architectures& architectures, const std::vector<double>& labels) {
  learned_ = measured_ && labels.size() >= gp::fewest_transfer_rows;
  surrogate_.reset();
  if (learned_) {
    surrogate_ = gp::Surrogate::fit(prior(), inputs(architectures), labels, role_, runner_);
  } else if (measured_ && has_sources() && role_ != Role::limit) {
    surrogate_ = gp::Surrogate::from_sources(prior());
  }
}

void SurrogateModel::set_pending(const Architectures& pending) {
  if (surrogate_) surrogate_->set_pending(inputs(pending));
}

Forecast SurrogateModel::forecast(const Architectures& architectures) {
  Forecast result{gp::Vector(architectures.size()), {}, std::vector<bool>(architectures.size())};
  if (architectures.empty()) return result;
  if (measured_) {
    result.believed = surrogate_.value().predict(inputs(architectures), runner_.threads);
    std::ranges::transform(result.believed, result.mean.begin(), &gp::Distribution::mean);
    return result;
  }
  const data::Estimates estimates = predict(architectures);
  for (std::size_t row = 0; row < estimates.size(); ++row) {
    result.mean[row] = to_own_scale(estimates[row].value);
    result.outside[row] = estimates[row].outside;
  }
  return result;
}

double SurrogateModel::to_own_scale(double label) const {
  return measured_ ? surrogate_.value().to_own_scale(label) : prediction_scale_.to_learned_scale(label);
}

}  // namespace archcast::search
