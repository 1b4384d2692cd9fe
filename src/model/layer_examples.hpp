#pragma once

#include <map>
#include <optional>
#include <vector>

#include "data/dataset.hpp"
#include "data/profile.hpp"
#include "model/layer_model.hpp"
#include "space/variable.hpp"

namespace archcast::model {

/// The measurements that the layer model learns from. Each is of a list of layers: one, a block's, or a network's.
struct LayerExamples {
  struct Example {
    data::Level level;
    std::vector<graph::Layer> layers;
    int resolution = 0;                               ///< The image size of a block's network.
    std::optional<space::Architecture> architecture;  ///< If the network is one of the space.
    bool valid = false;
    std::map<int, std::vector<double>> values;  ///< The repeats, by output.
    std::string family;  ///< The letters that a network's name starts with, such as "resnet". Blank if it has no name.
  };

  std::vector<LayerOutput> outputs;
  std::vector<Example> examples;
};

/// The batch at which architectures are costed on each hardware. The key "" stands for all others.
using Batches = std::map<std::string, int>;

/// Takes the measurements that are learned from, and the latencies of architectures as whole networks. An output goes
/// by its hardware, or by "hardware/backend" if that hardware has several. With no `labels`, takes time, power and
/// memory.
LayerExamples collect_layer_examples(const data::Dataset& dataset, const Strings& labels, const Batches& batches);
/// The same, ready to train on. Throws a UserError if there are too few.
LayerExamples gather_layer_examples(const data::Dataset& dataset, const Strings& labels, const Batches& batches);

}  // namespace archcast::model
