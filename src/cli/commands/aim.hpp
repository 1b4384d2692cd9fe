#pragma once

// What `search`, `suggest` and `optimize` share.

#include <optional>
#include <string>
#include <vector>

#include "cli/commands/run_arguments.hpp"
#include "data/table.hpp"
#include "io/read_options.hpp"
#include "search/aim.hpp"
#include "search/trial.hpp"

namespace archcast::cli {

/// The flags that say what is to be found.
struct AimArguments {
  std::string maximize;
  std::string minimize;
  std::string pareto;
  std::vector<search::Bound> bounds;
  std::vector<double> resolutions;  ///< Empty for those that the runs learned from.
  Path candidates;                  ///< A table to pick from. Empty to search the space.
  ContextChoice context;
  bool explore = false;
  std::uint64_t seed = 0;

  bool has_goal() const { return !maximize.empty() || !minimize.empty(); }
  /// All but the candidates. Throws a UserError if there is no goal.
  search::Aim resolve() const;
};

/// A number, which may end in k, M or G.
std::optional<double> parse_bound(std::string_view text);

/// Throws a UserError for runs of different spaces.
std::vector<model::Predictor> load_predictors(const Paths& runs, const Runner& runner);

/// The rows of --candidates. Both members are empty if there are none.
struct ListedRows {
  data::Table table;
  std::vector<space::Architecture> architectures;

  /// `run` is that of the first predictor, or empty.
  ListedRows(const Path& file, const Path& run, const std::vector<model::Predictor>& predictors, const Runner& runner,
             const std::string& input_shapes = "");
};

/// The trials in a user's table, with the labels that the aim names. The aim's context is completed from the table.
std::vector<search::Trial> read_trials(const Path& file, const Path& run,
                                       const std::vector<model::Predictor>& predictors, search::Aim& aim,
                                       io::ReadOptions options, const Runner& runner);

/// Such as "The highest accuracy with macs ≤ 300000000".
std::string describe_aim(const space::Space& space, const search::Aim& aim, const Strings& limits);

/// Throws a UserError unless the run's `own` space is the `searched` one, which the message says comes from `source`. A
/// narrowed OFA space goes with runs of the whole one.
void check_run_suits(const Path& run, const space::Space& own, const space::Space& searched, const std::string& source);

}  // namespace archcast::cli
