// The installed library. It only translates between the standard types of its header and archcast's own.
#include <cmath>
#include <mutex>
#include <set>

#include "api/backend.hpp"
#include "api/calls.hpp"
#include "api/config/config.hpp"
#include "data/conditions.hpp"
#include "data/label_table.hpp"
#include "eval/evaluate.hpp"
#include "io/sources.hpp"
#include "model/accidents.hpp"
#include "model/adapt.hpp"
#include "model/model_file.hpp"
#include "search/optimizer.hpp"
#include "space/registry.hpp"

// This comes last, since some of its names are also those of archcast's own types.
#include <archcast/archcast.hpp>

namespace archcast::inline v1 {

struct Model::Loaded {
  model::Predictor predictor;
  std::string device;
};

struct ModelAccess {
  static Model wrap(model::Predictor predictor, const Runner& runner) {
    return Model(std::make_unique<Model::Loaded>(std::move(predictor), runner.device));
  }
  static const model::Predictor& unwrap(const Model& model) { return model.loaded_->predictor; }
};

namespace {

/// Passes what archcast reports on to a caller's functions, one call at a time.
class CallbackObserver final : public Observer {
 public:
  explicit CallbackObserver(const Runner& callbacks) : callbacks_(callbacks) { api::check_device(runner()); }

  core::Runner runner() { return {.device = callbacks_.device, .threads = callbacks_.threads, .observer = this}; }

  void warn(const std::string& message) override {
    const std::scoped_lock lock(mutex_);
    if (callbacks_.on_warning) callbacks_.on_warning(message);
  }

  void report_progress(const std::string& title, std::size_t done, std::size_t total,
                       const std::string& /*status*/) override {
    const std::scoped_lock lock(mutex_);
    if (callbacks_.on_progress) callbacks_.on_progress(title, done, total);
  }

  bool cancelled() override {
    const std::scoped_lock lock(mutex_);
    return callbacks_.cancelled && callbacks_.cancelled();
  }

 private:
  const Runner& callbacks_;
  std::mutex mutex_;
};

space::Architecture parse_architecture(const space::Space& space, const std::string& text, int resolution,
                                       std::size_t row) {
  return with_place([&] { return data::numbered_row(row); },
                    [&] {
                      space::Architecture architecture = space.parse(trim(text));
                      if (resolution == 0) return architecture;
                      space.check_resolution(resolution);
                      if (const auto index = space.resolution_index()) {
                        double& stated = architecture.numbers[*index];
                        if (stated != space::unstated && stated != resolution)
                          fail("the resolution is {}, but the architecture itself says {}", resolution, stated);
                        stated = resolution;
                      }
                      return architecture;
                    });
}

model::Predictions predict_all(const model::Predictor& predictor, const Strings& archs, const Query& query,
                               const Runner& runner) {
  if (archs.empty()) return {};
  std::vector<space::Architecture> architectures;
  for (const std::string& arch : archs)
    architectures.push_back(parse_architecture(*predictor.space, arch, query.resolution, architectures.size()));
  CallbackObserver observer(runner);
  return predictor.predict(architectures, api::choose_context(query.task, query.hardware), observer.runner());
}

int stated_resolution(const space::Space& space, const space::Architecture& architecture) {
  const auto index = space.resolution_index();
  return index && architecture.numbers[*index] != space::unstated ? space.resolution(architecture.numbers) : 0;
}

/// A label that archcast does not know by name depends on whichever of hardware and task its rows name.
data::LabelSpec infer_label(const std::string& name, const std::vector<Row>& rows) {
  data::LabelSpec label = data::default_label(name);
  if (label.per != data::Per::none) return label;
  std::set<std::string> hardware;
  std::set<std::string> tasks;
  for (const Row& row : rows) {
    if (!row.labels.contains(name)) continue;
    if (!row.context.hardware.empty()) hardware.insert(row.context.hardware);
    if (!row.context.task.empty()) tasks.insert(row.context.task);
  }
  if (hardware.size() > 1 && tasks.size() > 1)
    fail("the rows of {} differ in both hardware and task, and a label can depend on only one", name);
  if (!hardware.empty() || !tasks.empty())
    label.per = hardware.size() >= tasks.size() ? data::Per::hardware : data::Per::task;
  return label;
}

/// Every row is in the training part, and numbers may be unstated.
data::Dataset to_dataset(const std::vector<Row>& rows, const space::SpacePtr& space,
                         const std::vector<data::LabelSpec>& labels) {
  data::Dataset dataset{
      .space = space, .labels = labels, .split = {.parts = std::vector(rows.size(), data::Part::train)}};
  std::map<std::pair<std::string, std::string>, data::Context> contexts;  // A feature file is read only once.
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const Query& query = rows[row].context;
    const auto [context, added] = contexts.try_emplace({query.task, query.hardware});
    if (added) context->second = api::choose_context(query.task, query.hardware);
    dataset.subjects.push_back({parse_architecture(*space, rows[row].arch, query.resolution, row), context->second});
  }
  for (const data::LabelSpec& label : labels) {
    auto& values = dataset.values.emplace_back();
    for (const Row& row : rows) {
      const auto value = row.labels.find(label.name);
      values.push_back(value == row.labels.end() ? unmeasured : value->second);
      with_place([&] { return data::numbered_row(values.size() - 1); }, [&] { label.check(values.back()); });
    }
    dataset.check_contexts(dataset.values.size() - 1);
  }
  return dataset;
}

/// With the predictor's labels and usual numbers.
data::Dataset dataset_for(const model::Predictor& predictor, const Dataset& source) {
  data::Dataset dataset = to_dataset(source.rows, predictor.space, predictor.labels);
  data::fill_unstated(dataset.subjects, predictor.usual_numbers);
  return dataset;
}

/// From SearchOptions or OptimizerOptions.
search::Aim to_aim(const auto& options) {
  if (options.maximize.empty() == options.minimize.empty()) fail("set either maximize or minimize to a label");
  const Query& query = options.context;
  search::Aim aim{.goal = options.maximize + options.minimize,
                  .maximise = options.minimize.empty(),
                  .explore = options.explore,
                  .context = api::choose_context(query.task, query.hardware),
                  .seed = options.seed};
  for (const auto& [label, most] : options.limits) aim.bounds.push_back({label, most});
  if (query.resolution != 0) aim.numbers[space::resolution_variable] = {1.0 * query.resolution};
  return aim;
}

}  // namespace

Model::Model(const std::filesystem::path& run, const std::string& device) : Model(load(run, {.device = device})) {}
Model::Model(std::unique_ptr<Loaded> loaded) : loaded_(std::move(loaded)) {}
Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

Strings Model::labels() const {
  Strings names;
  for (const data::LabelSpec& label : loaded_->predictor.labels) names.push_back(label.name);
  return names;
}

Encoding Model::encode(const std::string& arch) const {
  const space::Space& space = *loaded_->predictor.space;
  space.check_variables("encode");
  const space::Architecture architecture = space.parse(trim(arch));
  Encoding encoding{space.spell(architecture), space.nodes(), space.operations(),
                    std::vector<float>(space.nodes() * space.operations()), space.adjacency(architecture)};
  space.encode(architecture.choices, encoding.node_matrix.data());
  return encoding;
}

std::vector<Prediction> Model::predict(const Strings& archs, const Query& query) {
  return std::as_const(*this).predict(archs, query);
}

std::vector<Prediction> Model::predict(const Strings& archs, const Query& query) const {
  return predict(archs, query, {.device = loaded_->device});
}

std::vector<Prediction> Model::predict(const Strings& archs, const Query& query, const Runner& runner) const {
  const auto [labels, estimates] = predict_all(loaded_->predictor, archs, query, runner);
  std::vector<Prediction> predictions(archs.size());
  for (std::size_t label = 0; label < labels.size(); ++label) {
    for (std::size_t row = 0; row < archs.size(); ++row) {
      const data::Estimate& estimate = estimates[label][row];
      if (!std::isnan(estimate.value)) predictions[row][labels[label]] = {estimate.value, estimate.low, estimate.high};
    }
  }
  return predictions;
}

std::vector<std::set<std::string>> Model::outside(const Strings& archs, const Query& query) const {
  std::vector<std::set<std::string>> marks(archs.size());
  const auto [labels, estimates] =
      predict_all(loaded_->predictor, archs, query, {.device = loaded_->device, .on_warning = nullptr});
  for (std::size_t label = 0; label < labels.size(); ++label) {
    for (std::size_t row = 0; row < archs.size(); ++row) {
      if (estimates[label][row].outside) marks[row].insert(labels[label]);
    }
  }
  return marks;
}

void Model::save(const std::filesystem::path& file) const {
  write_file(file, model::store_model(loaded_->predictor).serialise());
}

Predictor load(const std::filesystem::path& run, const Runner& runner) {
  CallbackObserver observer(runner);
  return ModelAccess::wrap(api::load_predictor(find_shipped(run), observer.runner()), runner);
}

Dataset read_dataset(const std::filesystem::path& table, const std::string& space, const Strings& labels,
                     const Runner& runner) {
  CallbackObserver observer(runner);
  const space::SpacePtr parsed = space::make_space(api::parse_space(space));
  std::vector<data::LabelSpec> wanted;
  for (const std::string& name : labels) wanted.push_back(data::default_label(data::column_key(name)));
  data::Frame rows = io::read_label_table({find_shipped(table)}, parsed->spec(), {}, observer.runner());
  data::Dataset dataset = data::parse_dataset(rows, parsed, wanted, observer.runner());
  data::check_conditions(rows, dataset, observer.runner());

  if (rows.find("split"))
    observer.runner().warn("{}: its split column is not read, so the dataset has its test rows too", table.string());

  Dataset result{space};
  for (std::size_t at = 0; at < dataset.subjects.size(); ++at) {
    const auto& [architecture, context] = dataset.subjects[at];
    Row& row = result.rows.emplace_back(
        Row{parsed->spell(architecture),
            {},
            {context.task_name(), context.hardware, stated_resolution(*parsed, architecture)}});
    for (std::size_t label = 0; label < dataset.labels.size(); ++label) {
      if (!std::isnan(dataset.values[label][at])) row.labels[dataset.labels[label].name] = dataset.values[label][at];
    }
  }
  return result;
}

Predictor fit(const Dataset& dataset, const FitOptions& options, const Runner& runner) {
  std::set<std::string> names;
  for (const Row& row : dataset.rows) {
    for (const auto& [name, value] : row.labels) names.insert(name);
  }
  if (names.empty()) fail("no row has a label to learn from");
  std::vector<data::LabelSpec> labels;
  for (const std::string& name : names) labels.push_back(infer_label(name, dataset.rows));

  CallbackObserver observer(runner);
  data::Dataset rows = to_dataset(dataset.rows, space::make_space(api::parse_space(dataset.space)), labels);
  if (std::ranges::any_of(rows.subjects, [](const data::Subject& row) { return row.context.images != nullptr; }))
    fail("fit() does not learn from a task's feature file; give the task a name, or use the command train");
  data::fill_unstated(rows.subjects, data::usual_numbers(rows.subjects, *rows.space));
  rows.split = data::split_subjects(rows, {}, {.test = 0}, options.seed, observer.runner());
  model::Journal none;
  model::Predictor predictor =
      api::fit_predictor(rows, {.seed = options.seed, .keep_failed = options.keep_failed}, observer.runner(), none);
  model::warn_of_accidents(model::find_accidents(predictor, rows, observer.runner()), rows, observer.runner());
  for (const std::string& warning : predictor.quality_warnings()) observer.warn(warning);
  return ModelAccess::wrap(std::move(predictor), runner);
}

Predictor adapt(const Predictor& predictor, const Dataset& dataset, const AdaptOptions& options, const Runner& runner) {
  CallbackObserver observer(runner);
  const model::Predictor& known = ModelAccess::unwrap(predictor);
  const data::Dataset rows = dataset_for(known, dataset);
  for (std::size_t label = 0; label < rows.labels.size(); ++label) {
    if (rows.observations(label, rows.all_rows()).contains(""))
      fail("the rows of {} name no new hardware or task", rows.labels[label].name);
  }
  return ModelAccess::wrap(
      model::adapt(known, rows, {.update = options.update, .seed = options.seed}, observer.runner()).predictor, runner);
}

std::vector<Score> evaluate(const Predictor& predictor, const Dataset& dataset, const Runner& runner) {
  CallbackObserver observer(runner);
  const model::Predictor& known = ModelAccess::unwrap(predictor);
  std::vector<Score> scores;
  for (const eval::Evaluation& evaluation : eval::evaluate(known, dataset_for(known, dataset), {}, observer.runner())) {
    auto groups = evaluation.groups;
    if (groups.empty()) groups[""] = evaluation.overall;
    for (const auto& [context, group] : groups) {
      using enum eval::Metric;
      const eval::Scores& found = group.model;
      scores.push_back({evaluation.rows.label, context, group.rows, found.of(spearman), found.of(kendall),
                        found.of(rmse), found.of(mape), found.of(coverage), group.outside});
    }
  }
  if (scores.empty()) fail("no row has a label that the model predicts");
  return scores;
}

std::vector<Candidate> search(const Predictor& predictor, const SearchOptions& options, const Runner& runner) {
  if (options.count < 1) fail("the count of results must be 1 or more, not {}", options.count);
  search::SearchOptions wanted{to_aim(options)};
  wanted.count = options.count;

  CallbackObserver observer(runner);
  const search::SearchResult found = api::run_search({ModelAccess::unwrap(predictor)}, wanted, observer.runner());
  const search::Problem& problem = found.archive.problem();
  std::vector<Candidate> candidates;
  for (const std::size_t position : found.best) {
    const search::Candidate& best = found.archive.candidates()[position];
    Candidate& candidate = candidates.emplace_back(
        Candidate{problem.space->spell(best.architecture), stated_resolution(*problem.space, best.architecture)});
    for (std::size_t at = 0; at < problem.quantities.size(); ++at) {
      const data::Estimate& estimate = best.estimates[at];
      candidate.prediction[problem.quantities[at].name] = {estimate.value, estimate.low, estimate.high};
      if (estimate.outside) candidate.outside.insert(problem.quantities[at].name);
    }
  }
  return candidates;
}

struct Optimizer::State {
  explicit State(Runner given) : runner(std::move(given)), observer(runner) {}

  Row to_row(const space::Architecture& architecture) const {
    return {space->spell(architecture), {}, {context.task, context.hardware, stated_resolution(*space, architecture)}};
  }

  Runner runner;
  CallbackObserver observer;
  space::SpacePtr space;
  Query context;
  std::unique_ptr<search::Optimizer> optimizer;
};

Optimizer::Optimizer(const OptimizerOptions& options, const Runner& runner) : state_(std::make_unique<State>(runner)) {
  std::vector<model::Predictor> earlier;
  if (options.start != nullptr) earlier.push_back(ModelAccess::unwrap(*options.start));
  state_->space = earlier.empty() ? space::make_space(api::parse_space(options.space)) : earlier.front().space;
  state_->context = options.context;
  search::OptimizerOptions wanted{.aim = to_aim(options), .noisy = options.noisy};
  wanted.aim.pareto = options.pareto;
  wanted.samples = api::score_model_samples(earlier, options.seed, state_->observer.runner());
  state_->optimizer = std::make_unique<search::Optimizer>(state_->space, earlier, wanted, state_->observer.runner());
  for (const std::string& caution : state_->optimizer->cautions()) state_->observer.runner().warn("{}", caution);
}

Optimizer::Optimizer(Optimizer&&) noexcept = default;
Optimizer& Optimizer::operator=(Optimizer&&) noexcept = default;
Optimizer::~Optimizer() = default;

std::vector<Row> Optimizer::ask(int count) {
  std::vector<Row> rows;
  for (const space::Architecture& architecture : state_->optimizer->ask(count))
    rows.push_back(state_->to_row(architecture));
  return rows;
}

void Optimizer::tell(const std::vector<Row>& rows) {
  // All are checked before any is told.
  std::vector<search::Trial> trials;
  for (const Row& row : rows) {
    const Query& own = state_->context;
    if ((!row.context.task.empty() && row.context.task != own.task) ||
        (!row.context.hardware.empty() && row.context.hardware != own.hardware))
      fail("{}: it is of another task or hardware than the optimiser", data::numbered_row(trials.size()));
    std::vector<data::Subject> subject{
        {parse_architecture(*state_->space, row.arch, row.context.resolution, trials.size())}};
    data::fill_unstated(subject, state_->space->usual_numbers());
    search::Trial trial{subject.front().architecture, row.labels};
    if (row.labels.empty() ||
        !std::ranges::all_of(row.labels, [](const auto& label) { return std::isfinite(label.second); }))
      trial = {trial.architecture, {}, data::TrialState::failed};
    for (const auto& [name, value] : trial.labels)
      with_place([&] { return data::numbered_row(trials.size()); }, [&] { data::default_label(name).check(value); });
    if (trial.state == data::TrialState::complete)
      with_place([&] { return data::numbered_row(trials.size()); },
                 [&] { search::check_labels(state_->optimizer->priors(), trial.labels); });
    trials.push_back(std::move(trial));
  }
  for (const search::Trial& trial : trials) state_->optimizer->tell(trial);
}

std::vector<Row> Optimizer::best(int count) {
  std::vector<Row> rows;
  for (const search::TrialSummary& summary : state_->optimizer->best(std::max(count, 0))) {
    Row& row = rows.emplace_back(state_->to_row(summary.architecture));
    for (std::size_t at = 0; at < summary.values.size(); ++at) {
      if (summary.values[at].measured)
        row.labels[state_->optimizer->quantities()[at].label().name] = summary.values[at].value;
    }
  }
  return rows;
}

}  // namespace archcast::inline v1
