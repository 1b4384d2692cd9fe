#pragma once

#include "api/run/run.hpp"
#include "io/input.hpp"
#include "io/read_options.hpp"

namespace archcast::api {

struct PredictOptions {
  Path out;  ///< Where the table will be written, which paths in it start from. Empty for the working directory.
  io::ReadOptions read;
  ContextChoice context;
  Runner runner;
  bool per_network = false;  ///< Adds a layer table up.
  bool per_layer = false;    ///< Breaks architectures down.
  std::string space;         ///< That of the rows, if it is not the run's.
};

struct PredictedTable {
  data::Frame table;
  Json outside = Json::object();  ///< For each label that any row was given, how many rows lie outside.

  /// Adds the estimates of every label, and then their marks.
  void add(const model::Predictions& predictions);
};

/// The tables' rows in order, with LABEL_pred, LABEL_lo, LABEL_hi and LABEL_outside for each label.
PredictedTable predict_table(const Run& given, const io::Inputs& tables, const PredictOptions& options);

}  // namespace archcast::api
