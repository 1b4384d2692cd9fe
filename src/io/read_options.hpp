#pragma once

#include <map>
#include <string>

#include "core/files.hpp"
#include "core/text.hpp"

namespace archcast::io {

/// What ONNX models are called with, as the columns of data::model_input_columns say it of one row.
struct ModelInputs {
  std::string shapes;  ///< With lists of sizes, a model gets a row for each combination.
  std::string values;
  Path samples;
  std::string mean, deviation;
};

struct ReadOptions {
  std::map<std::string, std::string> columns;  ///< archcast's name for a column, and the header that it has instead.
  std::map<std::string, std::string> usual_columns;  ///< The same, but used only where a table needs them.
  std::map<std::string, double> scale;               ///< Factors that bring columns to archcast's units.
  std::map<std::string, double> usual_scale;  ///< The same, but used only where a column is not in those units already.
  Strings ignored;       ///< Columns that are neither conditions, resolutions nor costs, whatever they look like.
  Strings variables;     ///< In a space of columns, their names. A table then needs no column `arch`.
  std::string format;    ///< The name of an importer. Blank to tell it from each file.
  std::string encoding;  ///< That of tables which are not in UTF-8. Blank to guess it.
  ModelInputs inputs;
  bool networks_first = false;  ///< In a folder that has ONNX files, those are read, and not its tables.
  bool shapes_needed = true;    ///< Without it, kernel logs that lack their layers' shapes are read all the same.
  Strings hardware;             ///< If any are named, rows of other hardware are left out.
  bool needs_labels = true;     ///< Otherwise a column such as latency_us is not converted to latency_ms.
  bool skip_broken = false;     ///< Broken records are named and left out, instead of stopping the reading.
};

}  // namespace archcast::io
