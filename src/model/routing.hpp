#pragma once

#include <map>
#include <string>
#include <tuple>

#include "model/batch.hpp"
#include "model/encoder.hpp"
#include "model/predictor.hpp"

namespace archcast::model {

/// Finds the outputs and task codes that contexts ask a predictor for, and remembers them.
class Router {
 public:
  Router(const Predictor& predictor, const Runner& runner) : predictor_(predictor), runner_(runner) {}

  /// The output that gives the label in this context. Null if there is none, or if there are several and the context
  /// names none.
  const Output* find(const data::LabelSpec& label, const data::Context& context, Input input = Input::architectures);
  /// The same, but throws a UserError that lists what the predictor knows.
  const Output& require(const data::LabelSpec& label, const data::Context& context, Input input = Input::architectures);

  /// Throws a UserError if the task's classes are unknown, if its images were embedded in another way, or if it lacks a
  /// task feature.
  const TaskCode& task_code(const data::Context& context);

  /// The context of a measured layer: its "hardware/backend" if that is known, and otherwise its hardware.
  data::Context context_of(const data::Measurement& row) const;
  /// Whether an output of any label has this context, under any conditions.
  bool knows(const std::string& name, Input input) const;
  /// Whether the label has outputs for this hardware or task under conditions that their names state.
  bool has_conditions(const data::LabelSpec& label, const std::string& name) const;
  /// The contexts of a label, for messages.
  std::string known_contexts(const data::LabelSpec& label, Input input = Input::architectures) const;

 private:
  const Output* search(const data::LabelSpec& label, const data::Context& context, Input input) const;
  TaskCode image_code(const data::Context& context) const;

  const Predictor& predictor_;
  const Runner& runner_;
  std::map<std::tuple<std::string, std::string, std::string, Input>, const Output*, std::less<>> outputs_;
  std::map<data::Context, TaskCode> codes_;
};

/// Throws a UserError if a context that was chosen for all rows names a task or hardware that no label has, or depends
/// on.
void check_chosen_context(const Predictor& predictor, const data::Context& chosen);

/// A layer table's label, which always depends on the hardware.
inline data::LabelSpec layer_label(const std::string& name) {
  return {name, data::Per::hardware, data::Transform::log, data::Direction::minimize};
}

}  // namespace archcast::model
