#pragma once

#include "data/dataset.hpp"
#include "model/layer_examples.hpp"
#include "model/operators/terms.hpp"
#include "model/regressors/operator_regressor.hpp"

namespace archcast::model {

/// All that was timed on one hardware.
struct HardwareTimings {
  struct Timed {
    std::vector<OperatorTraits> operators;
    double latency_ms = 0;
    TimedAs timed_as = TimedAs::network;
    std::string network;  ///< Tells apart the networks that it can be, or be a part of. Blank for a layer on its own.
    std::string family;
    std::size_t row = 0;  ///< For a whole network, its row of the dataset.
    double count = 1;     ///< For a part, how many equal ones its network has.
  };

  std::string label = data::latency_label;  ///< An energy is gathered as a latency is, and takes its place in `timed`.
  std::string conditions;
  std::vector<Timed> timed;
  std::optional<OperatorRegressor::ListReading> lists;  ///< If they are lists of layers. Its errors are not yet set.
};

/// The latencies of networks and of their parts that the dataset learns from, by hardware, with repeats averaged.
std::map<std::string, HardwareTimings> gather_timings(const data::Dataset& dataset, const Batches& batches = {},
                                                      const std::string& label = data::latency_label);

/// Whether the label at this position is the energy of a call on some hardware, which adds up over operators too.
bool is_energy(const data::Dataset& dataset, std::size_t label);

/// Throws a UserError if a hardware has fewer than `fewest` distinct timings.
void check_enough(const std::map<std::string, HardwareTimings>& timings, std::size_t fewest, const std::string& source,
                  const std::string& label = data::latency_label);

}  // namespace archcast::model
