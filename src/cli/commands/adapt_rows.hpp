#pragma once

#include "cli/commands/adapt.hpp"
#include "data/dataset.hpp"
#include "data/table.hpp"
#include "model/predictor.hpp"

namespace archcast::cli {

/// What `adapt` learns from, read and checked.
struct AdaptInput {
  model::Predictor predictor;  ///< The run's, made ready for the new rows.
  data::Table table;           ///< The rows of architectures. It may be empty.
  data::Dataset dataset;       ///< Its messages refer to `table`.
  bool of_sibling = false;     ///< The rows are of another width than the run.

  explicit AdaptInput(const AdaptArguments& options);
  AdaptInput(const AdaptInput&) = delete;
  AdaptInput(AdaptInput&&) = delete;
  AdaptInput& operator=(const AdaptInput&) = delete;
  AdaptInput& operator=(AdaptInput&&) = delete;
  ~AdaptInput() = default;
};

}  // namespace archcast::cli
