#pragma once

#include <map>
#include "data/dataset.hpp"
#include "data/frame.hpp"
#include "data/profile.hpp"

namespace archcast::api {

/// The table of architectures that a predictor was given, with the part that each was in.
inline constexpr const char* split_name = "split.csv";
/// The same for a score model.
inline constexpr const char* score_split_name = "split-score.csv";
/// The folder of a run that holds the graphs of its files.
inline constexpr const char* graphs_folder = "graphs";

/// The rows that a run learned from and held out.
class RunRows {
 public:
  /// From a run folder.
  static RunRows read(const Path& folder);

  bool empty() const { return tables_.empty(); }
  /// Those of the predictor. It is empty if there are none.
  data::Frame architectures() const;
  /// Has a space whose graphs come from a user's function remember those of the rows.
  void give_graphs_to(const space::Space& space) const;
  data::Frame score_architectures() const { return table(score_split_name); }
  /// The tables of layers, blocks and networks.
  data::Database profile() const;

  /// Adds the rows of `table`, from which `dataset` was parsed. The labels of earlier rows are dropped where the
  /// dataset has them for the same task or hardware.
  void add_architectures(const data::Frame& table, const data::Dataset& dataset);
  void set_score_architectures(data::Frame table) { tables_[score_split_name] = std::move(table); }
  void set_profile(const data::Profile& profile, const data::Split& split);

  /// Drops every column that a model of these labels and known features does not read. It may hold anything, such as
  /// a password, and a run is made to be passed on.
  void keep_used_columns(const space::Space& space, const std::vector<data::LabelSpec>& labels,
                         const Strings& features);

  /// The text of each table and graph, by its name in a run folder.
  std::map<std::string, std::string> files() const;
  void write(const Path& folder) const;

 private:
  data::Frame table(const std::string& name) const { return tables_.contains(name) ? tables_.at(name) : data::Frame(); }

  std::map<std::string, data::Frame> tables_;
};

}  // namespace archcast::api
