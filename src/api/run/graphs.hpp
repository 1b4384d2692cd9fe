// What a run of the space `onnx` needs beyond others: timed operators, and a copy of each graph.
#pragma once

#include <map>

#include "data/database.hpp"
#include "data/dataset.hpp"

namespace archcast::api {

/// The folder of a run that holds its graphs, and the column of split.csv that names each row's file there.
inline constexpr const char* graphs_folder = "graphs";
inline constexpr const char* graph_column = "graph";

/// Adds the timings of the database's operators, layers, blocks and networks. Those of a network that the dataset holds
/// out are held out too.
void add_operator_timings(data::Dataset& dataset, data::Database database, const Runner& runner);

/// Adds the column `graph` to the table that the dataset was parsed from, and returns the files that it names.
std::map<std::string, std::string> keep_graphs(data::Frame& table, const data::Dataset& dataset);

/// Makes the rows of a run's split.csv name the run's own copies of their graphs.
void use_kept_graphs(data::Frame& split);

}  // namespace archcast::api
