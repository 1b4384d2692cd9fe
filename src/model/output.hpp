#pragma once

#include <memory>
#include <string>

#include "model/regressor.hpp"
#include "model/support.hpp"
#include "model/verdict.hpp"

namespace archcast::model {

enum class Origin : std::uint8_t {
  trained,
  adapted,
  shared  ///< It is of no one task. It gives the ranking that all share, or with `any_task`, that of a described one.
};
NLOHMANN_JSON_SERIALIZE_ENUM(Origin,
                             {{Origin::trained, "trained"}, {Origin::adapted, "adapted"}, {Origin::shared, "shared"}})

/// One label in one context, and the regressor that predicts it.
struct Output {
  std::string label;
  std::string context;    ///< The hardware, or a task that has no features. Blank if it has no name.
  bool any_task = false;  ///< It serves every task, given the task's features.
  std::size_t rows = 0;   ///< How many labels of whole networks it learned from.
  int batch = 1;          ///< The batch size at which an architecture's layers are costed.
  /// It serves only to adapt from: an update took its place, it is of a sibling space, or it pools several tasks.
  bool source_only = false;
  Origin origin = Origin::trained;
  RegressorPtr regressor;
  /// What it has seen of architectures. The layer model keeps track of its own layers, and has an empty one.
  std::shared_ptr<const Support> support = std::make_shared<Support>();
  std::string conditions;  ///< Those that its rows were measured under, as in Context.
  Verdict verdict = Verdict::useful;

  /// The regressor's estimates, with those outside the support marked and widened.
  data::Estimates predict(Batch& rows) const;
  /// The distributions that those are of.
  gp::Distributions distributions(Batch& rows) const;
  /// Why the batch's first row lies outside, given that it does.
  std::string explain_outside(Batch& rows) const;
  /// Such as `latency_ms on "phone"`.
  std::string title() const;
  /// A sentence for users if the verdict is against it. Otherwise it is blank.
  std::string quality_warning() const;
};

}  // namespace archcast::model
