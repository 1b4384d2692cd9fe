#pragma once

// What `search`, `suggest` and `optimize` share.

#include <optional>
#include <string>
#include <vector>

#include "api/run/spaces.hpp"
#include "data/frame.hpp"
#include "io/input.hpp"
#include "io/read_options.hpp"
#include "search/aim.hpp"

namespace archcast::api {

/// The arguments that say what is to be found.
struct AimArguments {
  std::vector<search::Objective> objectives;
  std::string pareto;  ///< A further objective, whose direction must be known.
  std::vector<search::Bound> bounds;
  std::vector<double> resolutions;  ///< Empty for those that the runs learned from.
  std::string input_shape;          ///< Sizes of a transformer's input, as in "tokens=256 batch=4".
  io::Input candidates;             ///< A table to pick from. Empty to search the space.
  ContextChoice context;
  bool explore = false;
  std::uint64_t seed = 0;

  /// All but the candidates. The predictors' labels and the `declared` ones may give `pareto` its direction. Throws a
  /// UserError if there is no objective.
  search::Aim resolve(const std::vector<model::Predictor>& predictors, const Runner& runner,
                      std::vector<data::LabelSpec> declared = {}) const;
};

/// A number, which may end in k, M or G.
std::optional<double> parse_bound(std::string_view text);

/// The rows of a table of candidates. Both members are empty if there are none.
struct ListedRows {
  data::Frame table;
  std::vector<space::Architecture> architectures;

  /// `identity` is that of the first predictor's run, or empty.
  ListedRows(const io::Input& file, const Json& identity, const std::vector<model::Predictor>& predictors,
             const Runner& runner, const io::ModelInputs& inputs = {});
};

/// Such as "The highest accuracy with macs ≤ 300M".
std::string describe_aim(const space::Space& space, const search::Aim& aim, const Strings& limits);

}  // namespace archcast::api
