// The `cv_results_` of scikit-learn's searches. More of any score is better there, since it negates errors.

#include "io/importers/tuners/tuners.hpp"

namespace archcast::io {

const Tuner scikit_learn_results{.recognises =
                                     [](const data::Frame& table) {
                                       return has_header_with(table, "param_") && has_header_with(table, "mean_test_");
                                     },
                                 .meaning = [](const std::string& header) -> std::optional<ColumnMeaning> {
                                   if (const auto name = after_prefix(header, "param_"))
                                     return ColumnMeaning{Role::variable, *name};
                                   if (after_prefix(header, "mean_test_"))
                                     return ColumnMeaning{Role::result, header, data::Direction::maximize};
                                   // The others are the scores of single folds, their spread and their rank.
                                   return ColumnMeaning{
                                       after_prefix(header, "mean_") ? Role::side_result : Role::record, header};
                                 }};

}  // namespace archcast::io
