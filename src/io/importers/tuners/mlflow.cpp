// MLflow's two exports: the DataFrame of `mlflow.search_runs()`, and the CSV that its page of runs downloads.

#include "io/importers/tuners/tuners.hpp"

namespace archcast::io {

const Tuner mlflow_search_runs{.recognises =
                                   [](const data::Frame& table) {
                                     return has_header_with(table, "params.") && has_header_with(table, "metrics.");
                                   },
                               .meaning = [](const std::string& header) -> std::optional<ColumnMeaning> {
                                 if (const auto name = after_prefix(header, "params."))
                                   return ColumnMeaning{Role::variable, *name};
                                 if (const auto name = after_prefix(header, "metrics."))
                                   return ColumnMeaning{Role::result, *name};
                                 return ColumnMeaning{Role::record, header};
                               }};

/// Its parameters and metrics have no prefixes, so only its own columns are known.
const Tuner mlflow_download{
    .recognises = [](const data::Frame& table) { return table.find("run_id") && table.find("start_time"); },
    .meaning = [](const std::string& header) -> std::optional<ColumnMeaning> {
      static const Strings own{"start_time", "duration", "run_id", "name", "source_type", "source_name", "user"};
      const std::string key = data::column_key(header);
      if (position(own, key) || key.starts_with("mlflow_")) return ColumnMeaning{Role::record, header};
      return std::nullopt;
    }};

}  // namespace archcast::io
