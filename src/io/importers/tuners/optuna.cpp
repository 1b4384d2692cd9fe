// Optuna's `study.trials_dataframe()`. It does not say which way its values were optimised.

#include "io/importers/tuners/tuners.hpp"

namespace archcast::io {

const Tuner optuna_trials{
    .recognises =
        [](const data::Frame& table) {
          const auto any_key_starts = [&](std::string_view start) {
            return std::ranges::any_of(table.keys(), [&](const std::string& key) { return key.starts_with(start); });
          };
          return any_key_starts("params_") && (any_key_starts("value") || table.find("number"));
        },
    .meaning = [](const std::string& header) -> std::optional<ColumnMeaning> {
      const std::string key = data::column_key(header);
      if (key.starts_with("params_"))
        return ColumnMeaning{Role::variable, header.substr(std::string_view("params_").size())};
      if (key.starts_with("value")) return ColumnMeaning{Role::result, header};
      return ColumnMeaning{key == "number" || key.starts_with("system_attrs") ? Role::record : Role::side_result,
                           header};
    }};

}  // namespace archcast::io
