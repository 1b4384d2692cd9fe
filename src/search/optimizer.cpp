#include "search/optimizer.hpp"

#include <algorithm>
#include <cmath>

#include "data/label_table.hpp"
#include "gp/fitting.hpp"
#include "model/seen_space.hpp"
#include "search/problem_builder.hpp"
#include "search/proposing.hpp"

namespace archcast::search {
namespace {

/// With nothing to start from, so many trials are random.
constexpr int random_trials = 6;
constexpr std::size_t reference_size = 400;
constexpr std::size_t most_learned = 2000;
/// At most so many running trials shrink the forecast's variance. The others are only kept from being asked again.
constexpr std::size_t most_pending = 200;

/// It predicts nothing, but has the structure features that the first earlier model has.
model::Predictor blank_predictor(const space::SpacePtr& space, const std::vector<model::Predictor>& earlier) {
  return model::Predictor::for_space(
      space, earlier.empty() ? std::vector<model::KnownFeature>() : earlier.front().features.structure->known(),
      space->shape().learns_from_graphs && space->has_points() && space->built_graphs() == nullptr);
}

}  // namespace

Optimizer::Optimizer(const space::SpacePtr& space, const std::vector<model::Predictor>& earlier,
                     OptimizerOptions options, Runner runner)
    : options_(std::move(options)),
      runner_(std::move(runner)),
      blank_(std::make_shared<model::Predictor>(blank_predictor(space, earlier))),
      problem_{.space = space} {
  const Aim& aim = options_.aim;
  for (const model::Predictor& predictor : earlier) earlier_.push_back(std::make_shared<model::Predictor>(predictor));
  if (aim.candidates.empty()) check_searchable(earlier.empty() ? std::vector{*blank_} : earlier);
  choose_grids();
  draw_reference();

  using Role = SurrogateModel::Role;

  for (const Objective& objective : aim.objectives) {
    const Role role = objective.direction == data::Direction::maximize ? Role::maximised : Role::minimised;
    problem_.add_goal(find_or_add(objective.label, role), objective);
  }
  for (const auto& [label, value, upper] : aim.bounds)
    problem_.limits.push_back({find_or_add(label, SurrogateModel::Role::limit), value, upper});
  check_reachable(&SurrogateModel::is_exact);
}

void Optimizer::check_reachable(const std::function<bool(const SurrogateModel&)>& wanted) {
  Problem part = problem_;
  std::erase_if(part.limits, [&](const Limit& limit) { return !wanted(quantities_[limit.quantity]); });
  if (part.limits.empty()) return;
  Rng rng(options_.aim.seed);
  const Pool pool{options_.aim.candidates, {}, {}, [](const space::Architecture&) { return true; }};
  const Proposal nearest =
      propose_checked(pool, {.problem = part, .quantities = quantities_, .explore = true}, rng, runner_).at(0);
  if (nearest.value.negative_violation == 0) return;
  Strings broken;
  for (const Limit& limit : part.limits) {
    const SurrogateModel& quantity = quantities_[limit.quantity];
    broken.push_back(fmt::format("{} (the nearest has {:.9g})", limit.describe(quantity.label().name),
                                 quantity.predict({nearest.architecture}).front().value));
  }
  fail("no architecture that was found meets {}", listing(broken, "and"));
}

bool Optimizer::reads_built_graphs() const {
  return std::ranges::any_of(quantities_, &SurrogateModel::reads_built_graphs);
}

PriorSources Optimizer::gather_priors(const std::string& key) const {
  return PriorSources::gather(key, earlier_, *blank_, options_.aim.context, options_.labels_told_again.contains(key));
}

std::size_t Optimizer::find_or_add(const std::string& name, SurrogateModel::Role role) {
  const std::string key = quantity_key(space(), name);
  for (std::size_t at = 0; at < quantities_.size(); ++at) {
    if (quantities_[at].label().name == key) return at;
  }
  const Strings variables = space::variable_names(space().spec());
  if (key.empty() || position(data::subject_columns(), key) || std::ranges::count(variables, key, data::column_key) > 0)
    fail("{} is no label, but names what is tried", excerpt(name));

  SurrogateModel& added =
      quantities_.emplace_back(gather_priors(key), role, blank_, reference_, options_.aim.seed, runner_);
  if (std::ranges::count(options_.labels_to_measure, key, data::column_key) > 0) added.mark_as_measured();
  return quantities_.size() - 1;
}

void Optimizer::choose_grids() {
  const Aim& aim = options_.aim;
  check_named_numbers(space(), aim.numbers);
  // The ranges of columns, and resolutions that the space lists, are the user's own. Elsewhere, the earlier models show
  // which sizes are of interest.
  const bool is_users_own = std::ranges::any_of(space().numbers(), &space::NumberVariable::continuous) ||
                            space().spec().settings.contains("resolutions");
  const bool keeps_to_earlier = !aim.explore && !earlier_.empty() && !is_users_own;
  problem_.grids = model::grids_within(space(), keeps_to_earlier ? earlier_.front()->seen_numbers : space::Grids());
  for (std::size_t variable = 0; variable < problem_.grids.size(); ++variable) {
    const auto named = aim.numbers.find(space().numbers()[variable].name);
    if (named != aim.numbers.end() && !named->second.empty()) problem_.grids[variable] = named->second;
    std::ranges::sort(problem_.grids[variable]);
  }
  // A score model draws numbers of its own.
  for (space::Architecture& sample : options_.samples) {
    for (std::size_t variable = 0; variable < problem_.grids.size(); ++variable) {
      if (space().numbers()[variable].continuous) continue;
      const std::vector<double>& grid = problem_.grids[variable];
      sample.numbers[variable] = grid[space::nearest_in(grid, sample.numbers[variable])];
    }
  }
  std::erase_if(options_.samples, [&](const space::Architecture& sample) {
    return !aim.candidates.empty() || !problem_.admits(sample.choices);
  });
}

void Optimizer::draw_reference() {
  Rng rng(options_.aim.seed);
  reference_ = options_.aim.candidates;
  rng.shuffle(reference_);
  reference_.resize(std::min(reference_.size(), reference_size));
  if (!reference_.empty()) return;
  reference_ = gather_valid(
      problem_, reference_size, rng, [&] { return draw(problem_, rng); },
      [](const space::Architecture&) { return true; });
}

std::vector<PriorSources> Optimizer::priors() const {
  std::vector<PriorSources> known;
  for (const SurrogateModel& quantity : quantities_) {
    known.push_back(quantity.priors());
    if (quantity.is_measured()) known.back().prediction.reset();
  }
  return known;
}

Strings Optimizer::cautions() const {
  Strings lines;
  for (const SurrogateModel& quantity : quantities_) {
    if (!quantity.is_predicted()) continue;
    const PriorSources& known = quantity.priors();
    if (const std::string warning = known.prediction.value().output.quality_warning(); !warning.empty())
      lines.push_back(warning);
    std::ranges::copy(known.cautions, std::back_inserter(lines));
  }
  return lines;
}

void Optimizer::tell(const Trial& trial) {
  Record& record = records_[trial.architecture];
  if (record.running == 0 || trial.state == data::TrialState::unfinished) ++trials_;
  if (trial.state == data::TrialState::unfinished) {
    ++record.running;
    return;
  }
  record.running = std::max(0, record.running - 1);
  if (trial.state == data::TrialState::stopped) {
    ++record.stopped;
    record.when_stopped.clear();
    // Stopped trials are many and quick, so the models wait until those have added an eighth to what they know.
    is_stale_ = is_stale_ || 8 * ++stopped_since_fit_ > records_.size();
  } else {
    ++(trial.state == data::TrialState::failed ? record.failed : record.completed);
    is_stale_ = true;
  }
  add_labels(trial);
}

void Optimizer::add_labels(const Trial& trial) {
  Record& record = records_.at(trial.architecture);
  for (SurrogateModel& quantity : quantities_) {
    const auto found = trial.labels.find(quantity.label().name);
    if (found == trial.labels.end() || quantity.is_exact()) continue;
    is_stale_ = is_stale_ || !quantity.is_measured() || trial.state == data::TrialState::complete;
    quantity.mark_as_measured();
    if (trial.state == data::TrialState::stopped) {
      record.when_stopped.insert(*found);
      continue;
    }
    std::vector<double>& repeats = record.labels[found->first];
    options_.noisy = options_.noisy || (!repeats.empty() && repeats.front() != found->second);
    repeats.push_back(found->second);
  }
}

void Optimizer::expect(const space::Architecture& architecture, Outlook outlook) {
  records_.at(architecture).outlook = std::move(outlook);
}

void Optimizer::forget_failure(const space::Architecture& architecture) {
  Record& record = records_.at(architecture);
  if (--record.failed + record.completed + record.stopped + record.running == 0) records_.erase(architecture);
  is_stale_ = true;
}

Labels Optimizer::predicted_labels(const space::Architecture& architecture) const {
  Labels labels;
  if (reads_built_graphs() && !space().prepare_graphs({&architecture, 1}, runner_).front()) return labels;
  for (const SurrogateModel& quantity : quantities_) {
    if (!quantity.is_measured()) labels[quantity.label().name] = quantity.predict({architecture}).front().value;
  }
  return labels;
}

std::vector<double> Optimizer::Record::values_of(const std::string& label) const {
  if (labels.contains(label)) return labels.at(label);
  if (stopped > 0 && outlook.labels.contains(label)) return {outlook.labels.at(label)};
  return {};
}

Architectures Optimizer::finished_architectures() const {
  const Goal& goal = problem_.goals.front();
  std::vector<std::pair<double, const space::Architecture*>> by_gain;
  for (const auto& [architecture, record] : records_) {
    const std::vector<double> values = record.values_of(quantities_[goal.quantity].label().name);
    if (record.completed + record.failed + record.stopped > 0)
      by_gain.emplace_back(values.empty() ? -INFINITY : goal.sign() * mean(values), &architecture);
  }
  std::ranges::stable_sort(by_gain, std::greater(), [](const auto& entry) { return entry.first; });
  const std::size_t stride = by_gain.size() <= most_learned ? 1 : 2 * by_gain.size() / most_learned;
  Architectures result;
  for (std::size_t at = 0; at < by_gain.size(); at += at < most_learned / 2 ? 1 : stride)
    result.push_back(*by_gain[at].second);
  return result;
}

void Optimizer::learn() {
  if (!is_stale_) return;
  const Architectures finished = finished_architectures();
  for (SurrogateModel& quantity : quantities_) {
    Architectures architectures;
    std::vector<double> labels;
    for (const space::Architecture& architecture : finished) {
      const std::vector<double> repeats = records_.at(architecture).values_of(quantity.label().name);
      // Each repeat is a row, since their differences show the noise. More than a few would only cost time.
      constexpr std::size_t most_repeats = 5;
      const std::size_t rows = std::min(repeats.size(), options_.noisy ? most_repeats : 1);
      architectures.insert(architectures.end(), rows, architecture);
      labels.insert(labels.end(), repeats.end() - static_cast<std::ptrdiff_t>(rows), repeats.end());
    }
    quantity.learn(architectures, labels);
  }
  learn_failures(finished);
  learn_seconds(finished);
  for (auto& [architecture, record] : records_)
    record.is_learned = record.completed > 0 || (record.stopped > 0 && !record.outlook.labels.empty());
  is_stale_ = false;
  stopped_since_fit_ = 0;
}

std::set<space::Architecture> Optimizer::breaking_yes_or_no_limits() const {
  std::set<space::Architecture> breaking;
  for (const Limit& limit : problem_.limits) {
    std::set<double> distinct;
    Architectures beyond;
    for (const auto& [architecture, record] : records_) {
      for (const double value : record.values_of(quantities_[limit.quantity].label().name)) {
        distinct.insert(value);
        if (limit.excess({.value = value}) > 0) beyond.push_back(architecture);
      }
    }
    if (distinct.size() == 2) breaking.insert(beyond.begin(), beyond.end());
  }
  return breaking;
}

void Optimizer::learn_failures(const Architectures& finished) {
  const std::set<space::Architecture> breaking = breaking_yes_or_no_limits();
  has_yes_or_no_limit_ = !breaking.empty();
  Architectures tried;
  std::vector<double> failed;
  for (const space::Architecture& architecture : finished) {
    const Record& record = records_.at(architecture);
    failed.insert(failed.end(), record.failed, 1);
    failed.insert(failed.end(), record.completed + record.stopped, breaking.contains(architecture) ? 1 : 0);
    tried.resize(failed.size(), architecture);
  }
  failure_.reset();
  if (std::ranges::count(failed, 1) == 0 || std::ranges::count(failed, 0) == 0) return;
  const model::StructureFeatures& structure = *blank_->features.structure;
  failure_ = gp::fit_chance(structure.blocks(), {structure.compute(tried), gp::as_vector(failed)}, options_.aim.seed);
}

void Optimizer::learn_seconds(const Architectures& finished) {
  Architectures timed;
  std::vector<double> seconds;
  for (const space::Architecture& architecture : finished) {
    const double own = records_.at(architecture).outlook.seconds;
    if (own <= 0) continue;
    timed.push_back(architecture);
    seconds.push_back(own);
  }
  if (seconds.size() < gp::fewest_rows_to_fit || std::ranges::min(seconds) == std::ranges::max(seconds)) return;
  const model::StructureFeatures& structure = *blank_->features.structure;
  seconds_ = gp::fit_label(structure.blocks(), {.name = "seconds", .transform = data::Transform::log},
                           {structure.compute(timed), gp::as_vector(seconds)},
                           {.keep_failed = true, .calibrate = false, .seed = options_.aim.seed}, runner_)
                 .model;
}

std::vector<Optimizer::Ranked> Optimizer::rank(const Architectures& architectures, bool forecasts) {
  std::vector<Ranked> ranked;
  const std::vector<bool> has_graph =
      reads_built_graphs() ? space().prepare_graphs(architectures, runner_) : std::vector(architectures.size(), true);
  for (const space::Architecture& architecture : architectures)
    ranked.push_back({{architecture, {}, has_graph[ranked.size()]}});
  for (std::size_t index = 0; index < quantities_.size(); ++index) {
    SurrogateModel& quantity = quantities_[index];
    const data::Estimates predicted = quantity.is_measured() ? data::Estimates() : quantity.predict(architectures);
    const gp::Vector believed = forecasts && quantity.can_forecast()
                                    ? quantity.forecast(architectures).mean
                                    : gp::Vector::Constant(std::ssize(architectures), unmeasured);
    for (std::size_t row = 0; row < ranked.size(); ++row) {
      const Record& record = records_.at(architectures[row]);
      const auto repeats = record.labels.find(quantity.label().name);
      data::Estimate value = predicted.empty() ? data::Estimate() : predicted[row];
      if (const auto seen = record.when_stopped.find(quantity.label().name);
          seen != record.when_stopped.end() && quantity.is_measured())
        value = {.value = seen->second, .measured = true};
      if (repeats != record.labels.end()) value = {.value = mean(repeats->second), .measured = true};
      ranked[row].summary.values.push_back(value);

      // One noisy measurement may be luck, so the forecast has a say too. It also stands in for a running trial.
      const bool trusts_forecast = quantity.has_learned() && (options_.noisy || record.completed == 0);
      for (const Limit& limit : problem_.limits) {
        if (limit.quantity != index) continue;
        const bool holds = std::isnan(value.value) ? record.completed == 0 : limit.excess(value) <= 0;
        const bool is_doubted =
            trusts_forecast && (believed[row] - quantity.to_own_scale(limit.bound)) * (limit.upper ? 1 : -1) > 0;
        ranked[row].summary.within_limits = ranked[row].summary.within_limits && holds && !is_doubted;
      }
      if (index >= problem_.goals.size()) continue;
      const bool is_settled = value.measured && quantity.has_learned() && !trusts_forecast;
      const double gain = is_settled ? quantity.to_own_scale(value.value) : believed[row];
      ranked[row].gains.push_back(problem_.goals[index].sign() * gain);
    }
  }
  return ranked;
}

std::vector<TrialSummary> Optimizer::summaries() {
  if (options_.noisy) learn();
  Architectures measured;
  for (const auto& [architecture, record] : records_) {
    if (record.completed > 0 || !record.when_stopped.empty()) measured.push_back(architecture);
  }
  std::vector<Ranked> ranked = rank(measured, options_.noisy);
  const Goal& goal = problem_.goals.front();
  const bool by_forecast = options_.noisy && quantities_[goal.quantity].has_learned();
  for (Ranked& one : ranked) {
    for (const data::Estimate& estimate : one.summary.values)
      one.summary.within_limits = one.summary.within_limits && !std::isnan(estimate.value);
  }
  std::ranges::stable_sort(ranked, std::greater(), [&](const Ranked& one) {
    const double gain = by_forecast ? one.gains.front() : goal.sign() * one.summary.values[goal.quantity].value;
    return std::pair(one.summary.within_limits, std::isnan(gain) ? -INFINITY : gain);
  });
  std::vector<TrialSummary> result;
  for (Ranked& one : ranked) result.push_back(std::move(one.summary));
  return result;
}

std::vector<TrialSummary> Optimizer::best(std::size_t count) {
  std::vector<TrialSummary> all = summaries();
  std::erase_if(all, [](const TrialSummary& one) { return !one.within_limits; });
  if (problem_.goals.size() == 1) {
    all.resize(std::min(all.size(), count));
    return all;
  }
  std::vector<Gains> gains;
  for (const TrialSummary& one : all) gains.push_back(gains_of(problem_.goals, one.values));
  std::vector<TrialSummary> front;
  for (const std::size_t at : pareto_front(gains) | std::views::take(std::min(count, all.size())))
    front.push_back(std::move(all[at]));
  return front;
}

bool Optimizer::is_starting() const {
  const auto learned = std::ranges::count_if(records_, [](const auto& entry) { return entry.second.is_learned; });
  for (std::size_t index = 0; index < quantities_.size(); ++index) {
    const SurrogateModel& quantity = quantities_[index];
    if (!quantity.is_measured()) continue;
    const bool is_goal = index < problem_.goals.size();
    if (!quantity.can_forecast() || (is_goal && !quantity.has_sources() && learned < random_trials)) return true;
  }
  return false;
}

bool Optimizer::may_ask(const space::Architecture& architecture) const {
  const auto found = records_.find(architecture);
  if (found == records_.end()) return true;
  const Record& record = found->second;
  return record.running + record.failed + record.stopped == 0 &&
         (record.completed == 0 || (options_.noisy && !is_starting()));
}

std::optional<space::Architecture> Optimizer::ask_one() {
  Rng rng(mix_seed(options_.aim.seed, trials_ + 1));
  Acquisition acquisition{problem_, quantities_, {}, options_.noisy, options_.aim.explore};
  if (failure_)
    acquisition.failure_chances = [&](const Architectures& candidates) {
      return failure_->trees.predict(blank_->features.structure->compute(candidates)).mean;
    };
  acquisition.avoids_failures = has_yes_or_no_limit_;
  if (seconds_)
    acquisition.seconds = [&](const Architectures& candidates) {
      return seconds_->predict(blank_->features.structure->compute(candidates));
    };
  Pool pool{options_.aim.candidates, options_.samples, {}, [&](const auto& one) { return may_ask(one); }};
  rng.shuffle(pool.starts);

  if (!is_starting()) {
    Architectures tried;
    Architectures pending;
    const bool has_learned = std::ranges::any_of(quantities_, &SurrogateModel::has_learned);
    for (const auto& [architecture, record] : records_) {
      if (record.running > 0 && pending.size() < most_pending) pending.push_back(architecture);
    }
    tried = pending;
    for (const space::Architecture& architecture : finished_architectures()) {
      const bool is_learned = records_.at(architecture).is_learned;
      if (is_learned) tried.push_back(architecture);
      // A failed trial says nothing of the goal, but there is no more to be learned next to it either.
      if ((!is_learned || !has_learned) && pending.size() < most_pending) pending.push_back(architecture);
    }
    for (SurrogateModel& quantity : quantities_) quantity.set_pending(pending);

    std::vector<Ranked> ranked = rank(tried, true);
    std::ranges::stable_sort(ranked, std::greater(),
                             [](const Ranked& one) { return std::pair(one.summary.within_limits, one.gains.front()); });
    // Improvement starts a little below the worst that was tried. Before any trial, it starts below the average.
    // Both distances are in deviations of the label.
    constexpr double below_worst = 0.5;
    constexpr double below_average = 1;
    Gains worst(problem_.goals.size(), ranked.empty() ? -below_average : INFINITY);
    for (const auto& [summary, gains] : ranked) {
      for (std::size_t goal = 0; goal < worst.size(); ++goal)
        worst[goal] = std::min(worst[goal], gains[goal] - below_worst);
      if (summary.within_limits) acquisition.reached.push_back(gains);
      constexpr std::size_t parent_count = 8;
      if (pool.parents.size() < parent_count) pool.parents.push_back(summary.architecture);
    }
    acquisition.reference_point = worst;
    pool.starts.insert(pool.starts.end(), runners_up_.begin(), runners_up_.end());
    if (options_.noisy) pool.starts.insert(pool.starts.end(), pool.parents.begin(), pool.parents.end());
  }

  const std::vector<Proposal> proposals = propose_checked(pool, acquisition, rng, runner_);
  if (proposals.empty()) return std::nullopt;
  if (proposals.front().value.negative_violation < 0) {
    check_reachable(std::not_fn(&SurrogateModel::is_measured));
    return std::nullopt;
  }
  runners_up_.clear();
  for (const Proposal& proposal : proposals) runners_up_.push_back(proposal.architecture);
  return proposals.front().architecture;
}

Architectures Optimizer::ask(int count) {
  learn();
  Architectures asked;
  Progress progress(runner_, "choosing", count);
  while (std::ssize(asked) < count) {
    runner_.throw_if_cancelled();
    const std::optional<space::Architecture> next = ask_one();
    if (!next) break;
    tell({*next, {}, data::TrialState::unfinished});
    asked.push_back(*next);
    progress.advance();
  }
  return asked;
}

}  // namespace archcast::search
