#include "search/stand_in.hpp"

#include <algorithm>
#include <mutex>

#include "core/error.hpp"
#include "gp/fitting.hpp"
#include "space/built_graphs.hpp"

namespace archcast::search {
namespace {

class StandIn final : public model::Regressor {
 public:
  explicit StandIn(Quantity real) : real_(std::move(real)) {}

  data::Estimates predict(model::Batch& batch) const override {
    const std::scoped_lock lock(mutex_);
    const std::span<const space::Architecture> rows = batch.architectures();
    record_exact(built().points(), batch.runner());
    record_exact(rows, batch.runner());
    const auto is_exact = [&](const space::Architecture& row) { return exact_.contains(row); };
    if (!std::ranges::all_of(rows, is_exact)) learn(batch);

    data::Estimates estimates = model_ ? model_->predict(batch.structure()) : data::Estimates(rows.size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (is_exact(rows[row])) estimates[row] = exact_.at(rows[row]);
    }
    return estimates;
  }

  Json save(const model::RegressorWriter& /*writer*/) const override {
    throw std::logic_error("a stand-in is not saved");
  }

 private:
  space::BuiltGraphs& built() const { return *real_.predictor->space->built_graphs(); }

  /// Adds the real values of those that have a graph.
  void record_exact(std::span<const space::Architecture> points, const Runner& runner) const {
    const bool needs_known = !real_.predictor->features.structure->known().empty();
    std::vector<space::Architecture> fresh;
    std::ranges::copy_if(points, std::back_inserter(fresh), [&](const space::Architecture& point) {
      return !exact_.contains(point) && built().find(point) && (point.known || !needs_known);
    });
    const data::Estimates estimates = real_.predict(fresh, runner);
    for (std::size_t at = 0; at < fresh.size(); ++at) exact_.emplace(fresh[at], estimates[at]);
  }

  /// If it knows too few points, it first has some of the batch's built. They are drawn, since a table may be sorted.
  void learn(model::Batch& batch) const {
    constexpr std::size_t first_graphs = 24;
    std::vector<space::Architecture> rows;
    if (exact_.size() < first_graphs) rows.assign(batch.architectures().begin(), batch.architectures().end());
    Rng(0).shuffle(rows);
    rows.resize(std::min(rows.size(), 3 * first_graphs));
    for (std::span untried(rows); exact_.size() < first_graphs && !untried.empty();) {
      const auto some = untried.first(std::min(untried.size(), first_graphs - exact_.size()));
      untried = untried.subspan(some.size());
      batch.space().prepare_graphs(some, batch.runner());
      record_exact(some, batch.runner());
    }
    if (exact_.empty()) fail("{} has failed for every point that was tried", option_name("network"));
    // A few more points hardly change the fit, and they are exact themselves.
    if (exact_.size() < gp::fewest_rows_to_fit || 20 * exact_.size() <= 21 * fitted_rows_) return;

    std::vector<space::Architecture> points;
    std::vector<double> values;
    for (const auto& [point, estimate] : exact_) {
      points.push_back(point);
      values.push_back(estimate.value);
    }
    const bool is_positive = std::ranges::min(values) > 0;
    const data::LabelSpec label{.name = real_.name,
                                .transform = is_positive ? data::Transform::log : data::Transform::automatic};
    fitted_rows_ = exact_.size();
    // The real values have no accidents, but equal ones leave nothing to fit.
    if (std::ranges::min(values) == std::ranges::max(values)) values.front() += 1e-9 * (1 + std::abs(values.front()));
    model_ = gp::fit_label(batch.structure_blocks(), label, {batch.with(points).structure(), gp::as_vector(values)},
                           {.keep_failed = true, .calibrate = false}, batch.runner())
                 .model;
  }

  Quantity real_;
  mutable std::mutex mutex_;
  mutable std::map<space::Architecture, data::Estimate> exact_;
  mutable std::optional<gp::LabelModel> model_;
  mutable std::size_t fitted_rows_ = 0;
};

std::vector<space::Architecture> architectures_of(const std::vector<const Candidate*>& candidates) {
  std::vector<space::Architecture> architectures;
  for (const Candidate* candidate : candidates) architectures.push_back(candidate->architecture);
  return architectures;
}

}  // namespace

bool needs_built_graphs(const Quantity& quantity) {
  return quantity.predictor->space->built_graphs() != nullptr &&
         (quantity.output.regressor->reads_graphs() || quantity.predictor->features.structure->of_graphs());
}

Quantity stand_in_for(Quantity quantity) {
  if (!needs_built_graphs(quantity)) return quantity;
  const model::StructureFeatures& structure = *quantity.predictor->features.structure;
  // The real estimates are marked already. For the others, the choices and numbers that were seen bound a search.
  const auto support = std::make_shared<model::Support>(*quantity.output.support);
  support->ranges.clear();
  const auto plain =
      std::make_shared<model::Predictor>(model::Predictor::for_space(quantity.predictor->space, structure.known()));
  quantity.output.regressor = std::make_shared<StandIn>(quantity);
  quantity.output.support = support;
  quantity.output.any_task = false;
  quantity.task.clear();
  quantity.predictor = plain;
  return quantity;
}

Archive search_with_few_graphs(const Problem& problem, std::size_t count, const std::function<void(Archive&)>& search,
                               const Runner& runner) {
  constexpr std::size_t graphs_each_round = 12;
  constexpr int most_idle_rounds = 3;
  const space::BuiltGraphs& built = *problem.space->built_graphs();
  const std::size_t last_call = built.calls() + std::max(space::BuiltGraphs::budget, 3 * count);
  Problem learned = problem;
  for (Quantity& quantity : learned.quantities) quantity = stand_in_for(quantity);

  Archive checked(problem, runner);
  Progress progress(runner, "searching with few graphs", last_call - built.calls());
  const std::size_t first_call = built.calls();
  std::vector<space::Architecture> best;
  for (int idle = 0; idle < most_idle_rounds && built.calls() < last_call;) {
    Archive guessed(learned, runner);
    guessed.add(architectures_of(checked.parents(graphs_each_round)));
    search(guessed);

    const std::size_t affordable =
        std::min(std::max(graphs_each_round, count / 2), last_call - std::min(last_call, built.calls()));
    std::vector<space::Architecture> fresh;
    for (const Candidate* candidate : guessed.parents(checked.candidates().size() + count + affordable)) {
      if (fresh.size() < affordable && !built.has_tried(candidate->architecture))
        fresh.push_back(candidate->architecture);
    }
    problem.space->prepare_graphs(fresh, runner);
    std::vector<space::Architecture> reached;
    for (const Candidate& candidate : guessed.candidates()) {
      if (built.find(candidate.architecture)) reached.push_back(candidate.architecture);
    }
    checked.add(reached);
    progress.update(built.calls() - first_call);
    if (fresh.empty()) break;

    const std::vector<space::Architecture> earlier = std::exchange(best, architectures_of(checked.best(count)));
    const bool is_full = best.size() == count || (problem.goals.size() > 1 && !best.empty());
    idle = is_full && best == earlier ? idle + 1 : 0;
  }
  return checked;
}

}  // namespace archcast::search
