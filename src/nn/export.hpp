#pragma once

#include "nn/heads.hpp"
#include "nn/network.hpp"
#include "nn/predictor_info.hpp"
#include "nn/script.hpp"

namespace archcast {

/// The traced cores of an exported predictor, which a scripted shell joins.
struct PredictorParts {
  PredictorInfo info;
  std::optional<torch::jit::Module> network;
  std::optional<torch::jit::Module> layers;
  std::map<std::size_t, torch::jit::Module>
      heads;           ///< By their places in info.heads. Those that add up layers have none.
  Tensor class_codes;  ///< A row for each class of info.catalog.
};

/// Moves the network and heads to the CPU, and freezes them.
PredictorParts trace_predictor(PredictorInfo info, Network& network, const std::vector<HeadPtr>& heads,
                               const Tensor& class_codes);

/// Takes an export apart, on the CPU.
PredictorParts load_predictor(const Path& path);
void save_predictor(const PredictorParts& parts, const Path& path);

}  // namespace archcast
