#include "api/calls.hpp"

#include <memory>
#include <ranges>
#include <string_view>

#include "api/backend.hpp"
#include "api/run/folder.hpp"

namespace archcast::api {

model::Networks backend_networks() {
  return [](std::string_view purpose) -> const model::NetworkLibrary& { return require_backend(purpose); };
}

model::Predictor load_predictor(const Path& run, const Runner& runner) {
  const Paths files = RunFolder::find_model_files(run);
  model::Predictor predictor = model::read_model(files.front(), backend_networks(), runner);
  if (files.size() == 1) return predictor;

  const model::Predictor scored = model::read_model(files.back(), backend_networks(), runner);
  if (scored.space->spec() != predictor.space->spec())
    fail("{}: its predictor and its score model are of different spaces", run.string());
  predictor.score_model = scored.score_model;
  return predictor;
}

model::Predictor fit_predictor(const data::Dataset& dataset, model::FitOptions options, const Runner& runner,
                               model::Journal& journal) {
  if (options.network == model::NetworkUse::automatic && !has_backend()) options.network = model::NetworkUse::if_needed;
  if (!has_backend() && (options.latency == model::LatencyModel::layers || !dataset.measurements.empty()))
    options.latency = model::LatencyModel::rates;
  return model::fit(dataset, options, backend_networks(), runner, journal);
}

search::SearchResult run_search(const std::vector<model::Predictor>& predictors, const search::SearchOptions& options,
                                const Runner& runner) {
  search::Diffusion diffusion;
  if (has_backend() || options.method == search::SearchMethod::diffusion ||
      options.method == search::SearchMethod::hybrid) {
    diffusion = [&](search::Archive& archive, const model::ScoreModel& score_model, std::size_t budget) {
      require_backend("diffusion").search_by_diffusion(archive, score_model, options.diffusion, budget, options.seed);
    };
  }
  return search::find_best(predictors, options, diffusion, runner);
}

search::Architectures score_model_samples(const std::vector<model::Predictor>& predictors, std::uint64_t seed,
                                          const Runner& runner) {
  constexpr int count = 256;
  for (const model::Predictor& predictor : std::views::reverse(predictors)) {
    if (predictor.score_model && has_backend())
      return require_backend("a score model").generate(*predictor.score_model, count, {}, seed, runner).valid;
  }
  return {};
}

}  // namespace archcast::api
