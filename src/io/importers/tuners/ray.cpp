// Ray Tune's `ResultGrid.get_dataframe()`. Whatever a trial reports stands beside the columns that Ray fills in.

#include "io/importers/tuners/tuners.hpp"

namespace archcast::io {

const Tuner ray_results{.recognises = [](const data::Frame& table) { return has_header_with(table, "config/"); },
                        .meaning = [](const std::string& header) -> std::optional<ColumnMeaning> {
                          static const Strings own{"checkpoint_dir_name",
                                                   "date",
                                                   "done",
                                                   "episodes_total",
                                                   "experiment_id",
                                                   "experiment_tag",
                                                   "hostname",
                                                   "iterations_since_restore",
                                                   "logdir",
                                                   "node_ip",
                                                   "pid",
                                                   "should_checkpoint",
                                                   "time_since_restore",
                                                   "time_this_iter_s",
                                                   "timestamp",
                                                   "timesteps_since_restore",
                                                   "timesteps_total",
                                                   "training_iteration",
                                                   "trial_id",
                                                   "warmup_time"};
                          if (const auto name = after_prefix(header, "config/"))
                            return ColumnMeaning{Role::variable, *name};
                          const std::string key = data::column_key(header);
                          if (position(own, key)) return ColumnMeaning{Role::record, header};
                          return ColumnMeaning{key == "time_total_s" ? Role::side_result : Role::result, header};
                        }};

}  // namespace archcast::io
