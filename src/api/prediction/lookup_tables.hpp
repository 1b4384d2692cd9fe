#pragma once

// Makes the latency tables that OFA's own search reads.

#include <map>
#include <vector>

#include "data/profile.hpp"
#include "io/importers/lookup_table.hpp"
#include "model/predictor.hpp"

namespace archcast::api {

/// By resolution.
using LookupTables = std::map<int, io::LookupTable>;

/// From a layer model. A table is a plain sum, so each is scaled to make its sums agree, in the median, with the
/// model's predictions for whole networks. With no `resolutions`, it makes all of the space's.
LookupTables predict_lookup_tables(const model::Predictor& predictor, const std::string& hardware,
                                   std::vector<int> resolutions, const Runner& runner);

/// From measured blocks of one hardware, with repeats averaged. It warns of the blocks that a table lacks. With no
/// `resolutions`, it makes those that the rows name, or else whose stem they have.
LookupTables gather_lookup_tables(const data::Frame& blocks, std::vector<int> resolutions, const Runner& runner);

}  // namespace archcast::api
