#pragma once

// What each choice does to a label, as the model sees it.
//
// The model predicts many random architectures like those that it has seen. A sum with one term for each variable is
// fitted to those predictions, and its terms are the effects. What the sum leaves over comes from interactions.

#include <cstdint>
#include <string>
#include <vector>

#include "eval/task_dependence.hpp"
#include "model/predictor.hpp"

namespace archcast::eval {

/// A change in a label, with its 90% interval.
struct Effect {
  std::string variable;
  std::string choice;
  double value = 0;
  double low = 0;
  double high = 0;
};

struct VariableEffects {
  std::string name;
  std::string place;            ///< If not blank, each effect is that of one such place, as of one "block".
  double share = 0;             ///< Of the variance of the predictions.
  std::vector<Effect> choices;  ///< Each against the average choice.
};

/// Why one architecture is predicted as it is.
struct RowEffects {
  std::size_t row = 0;  ///< Its position among all the rows that are explained.
  space::Architecture architecture;
  data::Estimate estimate;
  std::vector<Effect> parts;  ///< One for each variable that applies to it, the largest first.
  double interactions = 0;    ///< What the parts leave of its difference from the typical prediction.
};

/// The effects on one label, for one task or hardware.
struct LabelEffects {
  std::string label;
  std::string context;
  bool in_percent = false;  ///< Effects are changes in percent, which multiply. Otherwise they are in the label's unit.
  double typical = 0;       ///< The mean prediction, which is the geometric mean if effects are in percent.
  double additive_share = 0;     ///< The share of the predictions' variance that the effects account for.
  bool rough_intervals = false;  ///< The model does not know which effects its error lies in, so that was shared out.
  Strings warnings;
  std::vector<VariableEffects> variables;  ///< The most important first.
  Strings constants;                       ///< The variables that never vary in what the model has seen.
  std::vector<RowEffects> rows;
  TaskDependence by_task;  ///< It is of the whole label, so only its first context has it.
};

/// `task` is empty unless the output serves any task. Of each of `rows`, only its position and architecture are given.
LabelEffects find_effects(const model::Predictor& predictor, const model::Output& output, const model::TaskCode& task,
                          std::vector<RowEffects> rows, std::uint64_t seed, const Runner& runner);

}  // namespace archcast::eval
