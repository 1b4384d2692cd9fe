#pragma once

// How much each known task says of a new one, by the numbers that describe them. A task's response is
//
//   what all tasks share + a Matérn process over the descriptions + a part of its own
//
// So the best guess for a new task is a weighted sum of the known ones' responses, which is ordinary kriging. The
// descriptions may also mean nothing, and the weights are even as far as the responses make that likely.

#include <string>

#include "gp/matrix.hpp"
#include "io/safetensors.hpp"

namespace archcast::gp {

struct TaskLikeness {
  Matrix descriptions;  ///< [tasks, numbers]
  Vector scales;        ///< [numbers], the inverse length scales.
  Vector base;          ///< [tasks], the weights for a task that is like none.
  Matrix slopes;        ///< [tasks, tasks], what the kernel's value at each known task adds to the weights.

  /// The chance that the descriptions mean something, which `base` and `slopes` allow for. It is not stored.
  double trust = 1;

  /// `responses` is [values, tasks], such as each task's ranks of some architectures. The hyperparameters are at the
  /// mode of their posterior.
  static TaskLikeness fit(const Matrix& descriptions, const Matrix& responses);
  /// One that has no descriptions, and always gives these weights.
  static TaskLikeness fixed(const Vector& weights);

  /// [tasks], which add up to 1 and may be negative. A number beyond those that are known counts as the nearest.
  Vector weights(const Vector& description) const;
  /// The same for a known task, if it were new. It must have been fitted, and not loaded.
  Vector weights_without(Eigen::Index task) const;

  /// The names of its tensors start with `name`.
  void save(const std::string& name, io::TensorMap& tensors) const;
  /// Throws a UserError if the tensors do not fit each other, or so many tasks.
  static TaskLikeness load(const std::string& name, const io::TensorMap& tensors, Eigen::Index tasks);
};

}  // namespace archcast::gp
