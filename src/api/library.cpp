// The installed library. It only translates between the standard types of its header and archcast's own.
#include <cmath>
#include <mutex>
#include <set>

#include "api/backend.hpp"
#include "api/config/config.hpp"
#include "api/evaluation/evaluating.hpp"
#include "api/prediction/predicting.hpp"
#include "api/result_columns.hpp"
#include "api/search/searching.hpp"
#include "api/study/study.hpp"
#include "api/study/trial_columns.hpp"
#include "api/training/adaptation.hpp"
#include "api/training/training.hpp"
#include "data/conditions.hpp"
#include "data/label_table.hpp"
#include "io/sources.hpp"
#include "model/model_file.hpp"
#include "space/registry.hpp"

// This comes last, since some of its names are also those of archcast's own types.
#include <archcast/archcast.hpp>

namespace archcast::inline v1 {

struct Model::Loaded {
  api::Run run;
  std::string device;
};

struct ModelAccess {
  static Model wrap(api::Run run, const Runner& runner) {
    return Model(std::make_unique<Model::Loaded>(std::move(run), runner.device));
  }
  static const api::Run& unwrap(const Model& model) { return model.loaded_->run; }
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

/// The rows as the table that a user would write.
data::Frame to_frame(const std::vector<Row>& rows, const space::Space& space) {
  std::vector<space::Architecture> architectures;
  std::map<std::string, Cells> columns;
  for (const auto& [arch, labels, context] : rows) {
    const auto set = [&](const std::string& header, const Value& value) {
      columns.try_emplace(header, rows.size()).first->second[architectures.size()] = value;
    };
    for (const auto& [name, value] : labels) set(name, value);
    if (!context.hardware.empty()) set("hardware", context.hardware);
    if (!context.task.empty()) set("task", context.task);
    if (std::error_code too_long; words(context.task).size() > 1 && !std::filesystem::exists(context.task, too_long))
      set("classes", context.task);
    architectures.push_back(parse_architecture(space, arch, context.resolution, architectures.size()));
  }
  data::Frame table = data::architecture_table(space, architectures);
  for (auto& [header, cells] : columns) table.set_column(header, std::move(cells));
  table.set_source("the rows");
  return table;
}

data::Frame predict_all(const api::Run& run, const Strings& archs, const Query& query, const Runner& runner) {
  if (archs.empty()) return {};
  std::vector<Row> rows;
  for (const std::string& arch : archs) rows.push_back({arch, {}, {.resolution = query.resolution}});
  CallbackObserver observer(runner);
  return api::predict_table(run, {io::Input(to_frame(rows, *run.predictor.space))},
                            {.context = {query.task, query.hardware}, .runner = observer.runner()})
      .table;
}

int stated_resolution(const space::Space& space, const space::Architecture& architecture) {
  const auto index = space.resolution_index();
  return index && architecture.numbers[*index] != space::unstated ? space.resolution(architecture.numbers) : 0;
}

/// A label that archcast does not know by name depends on whichever of hardware and task its rows name.
data::Per dependence_of(const std::string& name, const std::vector<Row>& rows) {
  if (const data::Per per = data::default_label(name).per; per != data::Per::none) return per;
  std::set<std::string> hardware;
  std::set<std::string> tasks;
  for (const Row& row : rows) {
    if (!row.labels.contains(name)) continue;
    if (!row.context.hardware.empty()) hardware.insert(row.context.hardware);
    if (!row.context.task.empty()) tasks.insert(row.context.task);
  }
  if (hardware.size() > 1 && tasks.size() > 1)
    fail("the rows of {} differ in both hardware and task, and a label can depend on only one", name);
  if (hardware.empty() && tasks.empty()) return data::Per::none;
  return hardware.size() >= tasks.size() ? data::Per::hardware : data::Per::task;
}

/// From SearchOptions or OptimizerOptions.
api::AimArguments to_aim(const auto& options) {
  const Query& query = options.context;
  api::AimArguments aim{.context = {query.task, query.hardware}, .explore = options.explore, .seed = options.seed};
  if (!options.maximize.empty()) aim.objectives.push_back({options.maximize, data::Direction::maximize});
  if (!options.minimize.empty()) aim.objectives.push_back({options.minimize, data::Direction::minimize});
  for (const auto& [label, direction] : options.objectives)
    aim.objectives.push_back({label, static_cast<data::Direction>(direction)});
  for (const auto& [label, most] : options.limits) aim.bounds.push_back({label, most});
  if (query.resolution != 0) aim.resolutions = {1.0 * query.resolution};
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
  for (const data::LabelSpec& label : loaded_->run.predictor.labels) names.push_back(label.name);
  return names;
}

Encoding Model::encode(const std::string& arch) const {
  const space::Space& space = *loaded_->run.predictor.space;
  space.check_variables("encode");
  const space::Architecture architecture = space.parse(trim(arch));
  Encoding encoding{space.spell(architecture), space.nodes(), space.operations(),
                    std::vector<float>(space.nodes() * space.operations()), space.adjacency(architecture)};
  space.encode(architecture.choices, encoding.node_matrix.data());
  return encoding;
}

std::vector<Prediction> Model::predict(const Strings& archs, const Query& query) const {
  return predict(archs, query, {.device = loaded_->device});
}

std::vector<Prediction> Model::predict(const Strings& archs, const Query& query, const Runner& runner) const {
  const data::Frame table = predict_all(loaded_->run, archs, query, runner);
  std::vector<Prediction> predictions(archs.size());
  for (const std::string& label : labels()) {
    const std::array columns{table.find(label + "_pred"), table.find(label + "_lo"), table.find(label + "_hi")};
    for (std::size_t row = 0; row < archs.size(); ++row) {
      const auto number = [&](std::size_t at) { return table.cell(row, columns[at]).as_double(); };
      if (!std::isnan(number(0))) predictions[row][label] = {number(0), number(1), number(2)};
    }
  }
  return predictions;
}

std::vector<std::set<std::string>> Model::outside(const Strings& archs, const Query& query) const {
  const data::Frame table = predict_all(loaded_->run, archs, query, {.device = loaded_->device, .on_warning = nullptr});
  std::vector<std::set<std::string>> marks(archs.size());
  for (const std::string& label : labels()) {
    const auto column = table.find(label + "_outside");
    for (std::size_t row = 0; row < archs.size(); ++row) {
      if (table.number(row, column) == 1) marks[row].insert(label);
    }
  }
  return marks;
}

void Model::save(const std::filesystem::path& file) const {
  write_file(file, model::store_model(loaded_->run.predictor).serialise());
}

Predictor load(const std::filesystem::path& run, const Runner& runner) {
  CallbackObserver observer(runner);
  return ModelAccess::wrap(api::Run::load_model(find_shipped(run), observer.runner()), runner);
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
  Json labels;
  for (const Row& row : dataset.rows) {
    for (const auto& [name, value] : row.labels) {
      if (!labels.contains(name)) labels[name]["per"] = data::noun_of(dependence_of(name, dataset.rows));
    }
  }
  if (labels.empty()) fail("no row has a label to learn from");
  CallbackObserver observer(runner);
  const Json settings{{"data.labels", labels}, {"data.keep_failed", options.keep_failed}, {"seed", options.seed}};
  const io::Input rows(to_frame(dataset.rows, *space::make_space(api::parse_space(dataset.space))));
  return ModelAccess::wrap(
      api::fit({.table = rows, .config = {.values = settings}, .space = dataset.space, .runner = observer.runner()}),
      runner);
}

Predictor adapt(const Predictor& predictor, const Dataset& dataset, const AdaptOptions& options, const Runner& runner) {
  CallbackObserver observer(runner);
  const api::Run& run = ModelAccess::unwrap(predictor);
  const data::Frame rows = to_frame(dataset.rows, *run.predictor.space);
  if (!rows.find("task") && !rows.find("hardware")) fail("the rows name no new hardware or task");
  const api::AdaptRequest request{
      .table = io::Input(rows), .update = options.update, .runner = observer.runner(), .seed = options.seed};
  return ModelAccess::wrap(api::adapt(run, request).run, runner);
}

std::vector<Score> evaluate(const Predictor& predictor, const Dataset& dataset, const Runner& runner) {
  CallbackObserver observer(runner);
  const api::Run& run = ModelAccess::unwrap(predictor);
  const api::EvaluationRequest request{.table = io::Input(to_frame(dataset.rows, *run.predictor.space)),
                                       .runner = observer.runner()};
  const api::EvaluatedRun evaluated = api::evaluate(run, request);
  std::vector<Score> scores;
  for (const eval::Evaluation& evaluation : evaluated.evaluations) {
    auto groups = evaluation.groups;
    if (groups.empty()) groups[""] = evaluation.overall;
    for (const auto& [context, group] : groups) {
      using enum eval::Metric;
      const eval::Scores& found = group.model;
      scores.push_back({evaluation.rows.label, context, group.rows, found.of(spearman), found.of(kendall),
                        found.of(rmse), found.of(mape), found.of(coverage), group.outside});
    }
  }

  return scores;
}

std::vector<Candidate> search(const Predictor& predictor, const SearchOptions& options, const Runner& runner) {
  if (options.count < 1) fail("the count of results must be 1 or more, not {}", options.count);
  CallbackObserver observer(runner);
  api::SearchRequest request{.aim = to_aim(options), .runner = observer.runner()};
  request.search.count = options.count;
  const api::FinishedSearch done = api::search_and_verify({&ModelAccess::unwrap(predictor)}, request);
  const search::Problem& problem = done.found.archive.problem();
  std::vector<Candidate> candidates;
  for (const search::Candidate* result : done.results()) {
    const search::Candidate& best = *result;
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
    const space::Space& space = *study->space();
    return {space.spell(architecture), {}, {context.task, context.hardware, stated_resolution(space, architecture)}};
  }

  std::vector<Row> best(std::optional<std::size_t> count) {
    std::vector<Row> rows;
    for (const search::TrialSummary& summary : study->best(count, observer.runner())) {
      Row& row = rows.emplace_back(to_row(summary.architecture));
      for (std::size_t at = 0; at < summary.values.size(); ++at) {
        if (summary.values[at].measured)
          row.labels[study->optimizer().quantities()[at].label().name] = summary.values[at].value;
      }
    }
    return rows;
  }

  Runner runner;
  CallbackObserver observer;
  Query context;
  std::unique_ptr<api::Study> study;
};

Optimizer::Optimizer(const OptimizerOptions& options, const Runner& runner) : state_(std::make_unique<State>(runner)) {
  api::StudyOptions wanted{options.start == nullptr ? options.space : "", to_aim(options), options.noisy};
  wanted.aim.pareto = options.pareto;
  if (options.steps < 0) fail("the steps must be 0 or more, not {}", options.steps);
  wanted.steps = options.steps;
  const api::Runs start = options.start == nullptr ? api::Runs() : api::Runs{&ModelAccess::unwrap(*options.start)};
  state_->context = options.context;
  state_->study = std::make_unique<api::Study>(start, wanted, state_->observer.runner());
  if (!options.out.empty()) state_->study->keep_in(options.out, true, "", state_->observer.runner());
  state_->study->warn_of_predictions(state_->observer.runner());
}

Optimizer::Optimizer(Optimizer&&) noexcept = default;
Optimizer& Optimizer::operator=(Optimizer&&) noexcept = default;
Optimizer::~Optimizer() = default;

std::vector<Row> Optimizer::ask(int count) {
  std::vector<Row> rows;
  for (const space::Architecture& architecture : state_->study->ask(count, state_->observer.runner()))
    rows.push_back(state_->to_row(architecture));
  return rows;
}

void Optimizer::tell(const std::vector<Row>& rows) {
  if (rows.empty()) return;
  data::Frame table = to_frame(rows, *state_->study->space());
  Strings states;
  for (const Row& row : rows) {
    const bool has_failed = row.labels.empty() || !std::ranges::all_of(row.labels, [](const auto& label) {
                              return std::isfinite(label.second);
                            });
    states.emplace_back(has_failed ? "failed" : "complete");
  }
  data::set_states(table, states);
  state_->study->tell(io::Input(std::move(table)), {}, state_->observer.runner());
}

bool Optimizer::report(const Row& row, int step) {
  data::Frame table = to_frame({row}, *state_->study->space());
  table.fill_column(api::step_column, step);
  return state_->study->report(io::Input(std::move(table)), state_->observer.runner());
}

void Optimizer::retry() { state_->study->retry(); }

std::vector<Row> Optimizer::best() { return state_->best({}); }

std::vector<Row> Optimizer::best(int count) { return state_->best(std::max(count, 0)); }

}  // namespace archcast::inline v1
