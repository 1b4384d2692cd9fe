#pragma once

#include <map>
#include <optional>
#include <vector>

#include "data/profile.hpp"
#include "nn/predictor_info.hpp"

namespace archcast {

/// The measurements that the layer model learns from. Each is of a list of layers: one, a block's, or a network's.
struct ProfileExamples {
  struct Example {
    Level level;
    std::vector<Layer> layers;
    int resolution = 0;                        ///< Of a block.
    std::optional<Architecture> architecture;  ///< If the network is one of the space.
    bool valid = false;
    std::map<int, std::vector<double>> values;  ///< The repeats, by output.
  };

  std::vector<LayerOutput> outputs;
  std::vector<Example> examples;
};

struct ProfileSources {
  const Profile* profile = nullptr;
  const Split* profile_split = nullptr;
  const LabelTable* table = nullptr;  ///< Its latencies are of whole networks.
  const Split* table_split = nullptr;
};

/// The batch at which architectures are costed on each hardware. The key "" stands for all others.
using Batches = std::map<std::string, int>;

/// Takes the learned rows. An output goes by its hardware, or by "hardware/backend" if that hardware has several.
/// With no `labels`, takes time, power and memory. Throws a UserError if there are too few.
ProfileExamples gather_profile(const ProfileSources& sources, const Space& space, const Strings& labels,
                               const Batches& batches);

}  // namespace archcast
