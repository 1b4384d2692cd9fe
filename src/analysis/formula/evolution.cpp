#include "analysis/formula/evolution.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/formula/breeding.hpp"
#include "core/parallel.hpp"
#include "core/pareto.hpp"

namespace archcast::analysis::formula {
namespace {

constexpr std::int64_t batch_rows = 1024;  // each generation is judged on the next so many
constexpr std::size_t chunk = 256;         // programs that are bred from one stream of random numbers
constexpr std::size_t neighbourhood = 256;
constexpr std::size_t elite_share = 32;  // the best of each so many lives on unchanged

/// The work is planned and not timed, so that the seed fixes the result whatever the number of threads.
int planned_generations(const EvolutionOptions& options, std::int64_t rows) {
  const double seconds_each = 1e-6 * (2.0 + (0.004 * std::min(rows, batch_rows))) * (0.5 + (options.most_size / 64.0));
  return std::max(1, static_cast<int>(options.seconds / ((seconds_each * options.population) + (2e-7 * rows))));
}

/// Programs stand in a ring and breed with their neighbours. A good one then spreads slowly, and unlike ones get time
/// to improve.
class Population {
 public:
  Population(const Breeder& breeder, const EvolutionOptions& options)
      : breeder_(breeder),
        options_(options),
        programs_(options.population),
        next_(options.population),
        standings_(options.population) {
    fill(0, [&](std::size_t, Rng& rng) { return breeder_.random_program(rng); });
  }

  /// Returns the best of each size.
  std::vector<Program> judge(Evaluator& evaluator, std::int64_t first, std::int64_t count, double floor) {
    const auto fits = evaluator.fit(programs_, first, count);
    std::vector<const Standing*> best(options_.most_size + 1);
    for (std::size_t at = 0; at < fits.size(); ++at) {
      const double error = std::isfinite(fits[at].error) ? fits[at].error : 1e300;
      const Standing& standing = standings_[at] = {std::log(error + floor), expression_size(programs_[at])};
      if (best[standing.size] == nullptr || standing.log_error < best[standing.size]->log_error)
        best[standing.size] = &standing;
    }
    std::vector<Program> result;
    for (const Standing* standing : best) {
      if (standing != nullptr) result.push_back(programs_[standing - standings_.data()]);
    }
    return result;
  }

  void breed(int generation) {
    fill(generation, [&](std::size_t at, Rng& rng) {
      if (at % elite_share == 0) {
        const auto group = std::span(standings_).subspan(at, std::min(elite_share, standings_.size() - at));
        return programs_[at + (std::ranges::min_element(group, {},
                                                        [&](const Standing& one) { return one.cost(parsimony(at)); }) -
                               group.begin())];
      }
      if (rng.uniform() < 0.03) return breeder_.random_program(rng);
      const Program& parent = select(at, rng);
      return breeder_.child(parent, select(rng.uniform() < 0.1 ? rng.below(programs_.size()) : at, rng), rng);
    });
  }

 private:
  struct Standing {
    double log_error;
    int size;

    double cost(double parsimony) const { return log_error + (parsimony * size); }
  };

  /// Size costs more at one end of the ring than at the other, so that the whole front is worked on.
  double parsimony(std::size_t at) const { return 0.0005 + (0.05 * std::pow(1.0 * at / programs_.size(), 6)); }

  const Program& select(std::size_t near, Rng& rng) const {
    const std::size_t count = programs_.size();
    const double price = parsimony(near);
    std::size_t best = near;
    for (int round = 0; round < 4; ++round) {
      const std::size_t rival =
          (near + (count * neighbourhood) + rng.below(neighbourhood) - (neighbourhood / 2)) % count;
      if (standings_[rival].cost(price) < standings_[best].cost(price)) best = rival;
    }
    return programs_[best];
  }

  void fill(int generation, const std::function<Program(std::size_t, Rng&)>& make) {
    parallel_for((next_.size() + chunk - 1) / chunk, options_.runner.threads, [&](std::size_t part) {
      Rng rng(mix_seed(mix_seed(options_.seed, generation), part));
      for (std::size_t at = part * chunk; at < std::min(next_.size(), (part + 1) * chunk); ++at)
        next_[at] = make(at, rng);
    });
    programs_.swap(next_);
  }

  const Breeder& breeder_;
  const EvolutionOptions& options_;
  std::vector<Program> programs_, next_;
  std::vector<Standing> standings_;
};

/// Errors below this are rounding.
double error_floor(const Samples& samples) { return 1e-5 * samples.error(std::vector<double>(samples.size())); }

}  // namespace

Evolved evolve(const Samples& train, const EvolutionOptions& options,
               const std::function<std::unique_ptr<Evaluator>(const PackedRows&)>& make_evaluator) {
  const Stopwatch clock;
  const PackedRows rows = train.packed();
  const auto evaluator = make_evaluator(rows);
  const Breeder breeder(rows.view(0, rows.count()), static_cast<int>(train.variables.size()), options.operations,
                        options.most_size);
  Population population(breeder, options);
  const int generations = options.generations > 0 ? options.generations : planned_generations(options, rows.count());
  const std::int64_t batch = std::min(batch_rows, rows.count());
  const double floor = error_floor(train);

  Evolved result;
  std::map<int, std::pair<Program, Fit>> champions;
  double least = INFINITY;
  int exact_for = 0;  // once a program is exact, a few more generations look for a smaller one
  Progress progress(options.runner, "evolving", generations);
  while (result.generations < generations && exact_for < 25 && !result.out_of_time) {
    if (result.generations > 0) population.breed(result.generations);
    const auto best =
        population.judge(*evaluator, result.generations * batch % (rows.count() - batch + 1), batch, floor);
    const auto fits = evaluator->fit(best, 0, rows.count());
    for (std::size_t at = 0; at < best.size(); ++at) {
      auto& champion = champions[expression_size(best[at])];
      if (fits[at].error < champion.second.error) champion = {best[at], fits[at]};
      least = std::min(least, champion.second.error);
    }
    exact_for += least < floor ? 1 : 0;
    result.out_of_time = ++result.generations < generations && clock.seconds() > options.seconds;
    progress.update(result.generations, fmt::format("error {:.4g}", least));
  }

  for (const auto& [size, champion] : champions) {
    if (std::isfinite(champion.second.error))
      result.expressions.push_back(to_expression(champion.first, champion.second));
  }
  std::vector<std::size_t> first(std::min<std::size_t>(train.size(), 8000));
  std::iota(first.begin(), first.end(), 0);
  const Samples some = train.select(first);
  parallel_for(result.expressions.size(), options.runner.threads,
               [&](std::size_t at) { result.expressions[at] = polish(result.expressions[at], some); });
  return result;
}

std::vector<FrontEntry> choose_front(std::vector<Expression> expressions, const Samples& valid) {
  std::vector<FrontEntry> all;
  for (Expression& expression : expressions) {
    const double error = valid.error(evaluate(expression, valid));
    if (std::isfinite(error)) all.push_back({std::move(expression), error});
  }
  std::vector<Gains> gains;
  for (const FrontEntry& entry : all)
    gains.push_back({-static_cast<double>(entry.expression.size()), -entry.valid_error});
  std::vector<FrontEntry> front;
  for (const std::size_t at : pareto_front(gains)) front.push_back(std::move(all[at]));
  return front;
}

std::size_t pick_from(const std::vector<FrontEntry>& front, const Samples& valid) {
  const double enough = (1.02 * front.back().valid_error) + (0.1 * error_floor(valid));
  return std::ranges::find_if(front, [&](const FrontEntry& entry) { return entry.valid_error <= enough; }) -
         front.begin();
}

}  // namespace archcast::analysis::formula
