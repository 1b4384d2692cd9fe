#pragma once

#include <optional>

#include "jobs/layer_inference.hpp"
#include "stats/evaluation.hpp"
#include "train/run_folder.hpp"

namespace archcast {

/// The layers, blocks and networks that a run saved, with the part that each row was in.
struct SavedProfile {
  Profile profile;
  Split split;
};

/// Each table as CSV with a `split` column, by the file that it belongs in.
std::map<std::string, std::string> format_saved_profile(const Profile& profile, const Split& split);
std::optional<SavedProfile> read_saved_profile(const RunFolder& folder);

/// Judges the layer model on `rows`: layers, those of them whose shape was never measured, blocks and networks.
/// With `learned`, baselines fitted to the same rows stand beside it.
std::vector<Evaluation> assess_profile(const LayerInference& inference, const Profile& profile, const Indices& rows,
                                       const SavedProfile* learned, std::uint64_t seed);

}  // namespace archcast
