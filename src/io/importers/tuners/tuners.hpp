#pragma once

// The exports of tuners and experiment trackers, whose own conventions say which columns are settings and results.

#include <optional>
#include "data/frame.hpp"
#include "data/label_spec.hpp"

namespace archcast::io {

enum class Role : std::uint8_t {
  variable,
  result,
  side_result,  ///< Measured too, but not what the tuner optimised.
  record        ///< The tuner's bookkeeping.
};

struct ColumnMeaning {
  Role role = Role::record;
  std::string name;                          ///< Without the tuner's prefix.
  std::optional<data::Direction> direction;  ///< Where the convention fixes it.
};

struct Tuner {
  bool (*recognises)(const data::Frame& table);
  /// Nothing where its conventions do not say.
  std::optional<ColumnMeaning> (*meaning)(const std::string& header);
};

/// What each column means, by the first tuner that recognises the table. All are empty if none does.
std::vector<std::optional<ColumnMeaning>> column_meanings(const data::Frame& table);

bool is_tuner_export(const data::Frame& table);

/// Makes the columns of an export answer to the names of their variables and results too.
void name_tuner_columns(data::Frame& table);

// The tuners, of which tuners.cpp has the one list.
extern const Tuner optuna_trials;
extern const Tuner scikit_learn_results;
extern const Tuner mlflow_search_runs;
extern const Tuner mlflow_download;
extern const Tuner ray_results;

/// What follows `prefix` in the header, in any letter case. Nothing if it starts otherwise.
std::optional<std::string> after_prefix(const std::string& header, std::string_view prefix);
bool has_header_with(const data::Frame& table, std::string_view prefix);

}  // namespace archcast::io
