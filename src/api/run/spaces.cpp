#include "api/run/spaces.hpp"

#include "api/config/config.hpp"
#include "core/error.hpp"
#include "io/importers/hugging_face.hpp"
#include "model/graph_outputs.hpp"
#include "space/built_graphs.hpp"
#include "space/network_space.hpp"
#include "space/registry.hpp"

namespace archcast::api {
namespace {

/// A narrowed OFA space goes with runs of the whole one, and constraints change no point.
bool has_same_points(const space::Space& own, const space::Space& other) {
  if (!own.shape().largest.empty()) return own.spec().is_kind_of(other.spec());
  const auto unconstrained = [](space::SpaceSpec spec) {
    if (spec.settings.is_object()) spec.settings.erase("require");
    return spec;
  };
  return unconstrained(own.spec()) == unconstrained(other.spec());
}

/// It has every graph that the runs have stored.
space::SpacePtr common_space(const Runs& runs, const std::string& named, const Runner& runner) {
  if (runs.empty() && named.empty()) fail("name a run to start from, or give {}", option_name("space"));
  const auto with_points =
      std::ranges::find_if(runs, [](const Run* run) { return run->predictor.space->has_points(); });
  space::SpacePtr common = !named.empty() ? space::make_space(parse_space(named))
                                          : (with_points == runs.end() ? runs.front() : *with_points)->predictor.space;
  if (!common->has_points() && runner.network)
    fail("the run is of ONNX files; to use it on the points of {}, name their space with {}", option_name("network"),
         option_name("space"));
  common = space::with_network(common, runner);
  for (const Run* run : runs) {
    const space::BuiltGraphs* stored = run->predictor.space->built_graphs();
    if (stored == nullptr || !has_same_points(*run->predictor.space, *common)) continue;
    const space::BuiltGraphs* own = common->built_graphs();
    if (own == nullptr || (!own->function() && stored->function()))
      common = space::with_network(common, stored->function(), runner);
    common->built_graphs()->remember(*stored);
  }
  return common;
}

model::Predictor predictor_in(const Run& run, const space::SpacePtr& space, const std::string& source,
                              const Runner& runner) {
  const space::Space& own = *run.predictor.space;
  if (has_same_points(own, *space) && own.columns().empty()) {
    model::Predictor narrowed = run.predictor;
    narrowed.space = space;
    return narrowed;
  }
  if (has_same_points(own, *space)) return run.predictor.in_space(space);
  std::optional<model::Predictor> borrowed = model::graph_outputs_for(run.predictor, space);
  if (!borrowed)
    fail("{}: its space is {}, and {} is {}{}{}", run.name.string(), own.name(), source,
         own.name() == space->name() ? "another " : "", space->name(),
         !own.has_points() && !space->columns().empty() ? ", which has no graphs without " + option_name("network")
                                                        : "");
  for (const data::LabelSpec& label : run.predictor.labels) {
    if (borrowed->find_label(label.name) == nullptr)
      runner.note("{}: its {} holds only for its own space, and is left out", run.name.string(), label.name);
  }
  return *std::move(borrowed);
}

}  // namespace

std::vector<model::Predictor> predictors_of(const Runs& runs, const std::string& space, const Runner& runner) {
  const space::SpacePtr common = common_space(runs, space, runner);
  if (runs.empty()) return {model::Predictor::for_space(common)};
  const auto owner =
      std::ranges::find_if(runs, [&](const Run* run) { return run->predictor.space->spec() == common->spec(); });
  const std::string source = space.empty() ? "that of " + (*owner)->name.string() : option_name("space");
  std::vector<model::Predictor> predictors;
  for (const Run* run : runs) {
    if (run->predictor.score_model &&
        std::ranges::any_of(predictors, [](const model::Predictor& earlier) { return earlier.score_model != nullptr; }))
      runner.warn("{}: its score model replaces that of an earlier run", run->name.string());
    predictors.push_back(model::with_token_latency(predictor_in(*run, common, source, runner)));
  }
  return predictors;
}

std::optional<Run> run_for_space(const Run& run, std::string space, const io::Input& table, const Runner& runner) {
  if (space.empty() && !table.empty() && io::is_hugging_face_config(table.path())) space = table.path().string();
  if (space.empty() && !run.predictor.space->generates_tokens() &&
      (run.predictor.space->has_points() || !runner.network))
    return std::nullopt;
  Run moved{predictors_of({&run}, space, runner).front(), run.name};
  if (has_same_points(*run.predictor.space, *moved.predictor.space))
    std::tie(moved.identity, moved.rows) = std::tie(run.identity, run.rows);
  return moved;
}

}  // namespace archcast::api
