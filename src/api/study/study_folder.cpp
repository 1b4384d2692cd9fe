#include "api/study/study_folder.hpp"

#include <algorithm>

#include "api/study/trial_columns.hpp"
#include "data/serial.hpp"
#include "io/csv.hpp"

namespace archcast::api {
namespace {

/// The limits, further goals, and the ranges and choices of columns may change, since the trials hold whatever they
/// are. These spellings are part of the folder's format.
Json study_identity(const Path& path, const space::Space& space, const search::Aim& aim, const Json& more) {
  const auto& [label, direction] = aim.objectives.front();
  Json identity{{"optimize", (direction == data::Direction::maximize ? "--maximize " : "--minimize ") + label},
                {"space", space.spec()},
                {"task", aim.context.task_name()},
                {"hardware", aim.context.hardware}};
  identity.update(more);
  identity["--steps"] = aim.steps;

  const Json stored = RunFolder::is_run(path) ? RunFolder::open(path).identity() : Json::object();
  if (!stored.contains("optimize")) return identity;
  if (aim.steps > 0 && !stored.contains("--steps"))
    fail("{}: it holds another run, whose trials have no steps; choose another {}", path.string(), option_name("out"));
  const Strings variables = space::variable_names(space.spec());
  if (!variables.empty() &&
      std::ranges::is_permutation(space::variable_names(stored.value("space", space::SpaceSpec())), variables))
    identity["space"] = stored["space"];
  return identity;
}

data::Frame read_if_there(const Path& file) {
  return std::filesystem::exists(file) ? io::read_csv(file, {number_column}) : data::Frame();
}

}  // namespace

StudyFolder::StudyFolder(const Path& path, bool resume, const space::Space& space, const search::Aim& aim,
                         const Json& more)
    : run_(RunFolder::claim(path, study_identity(path, space, aim, more), resume)) {}

TrialTables StudyFolder::read() const { return {read_if_there(trials_file()), read_if_there(curves_file())}; }

void StudyFolder::write(const TrialTables& tables) const {
  run_.mark();
  // A trial's row says that it has ended, so its curve goes first.
  if (!tables.curves.empty()) io::write_csv(curves_file(), tables.curves);
  const Strings states = tables.trials.texts(tables.trials.require("state"));
  Indices ended = first_indices(states.size());
  std::erase_if(ended, [&](std::size_t row) { return states[row] == data::name_of(data::TrialState::unfinished); });
  if (!ended.empty()) io::write_csv(trials_file(), tables.trials.select(ended));
}

void StudyFolder::write_page(const std::function<std::string()>& page) {
  const Stopwatch clock;
  write_file(run_.report(), page());
  page_seconds_ = clock.seconds();
  since_page_ = {};
}

bool StudyFolder::should_refresh() const {
  // Showing takes no more than a small share of the time.
  return since_page_.seconds() > std::max(2.0, 50 * page_seconds_);
}

}  // namespace archcast::api
