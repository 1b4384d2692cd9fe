#include "model/subnets/statistics.hpp"

#include "core/error.hpp"
#include "graph/edit/qdq.hpp"
#include "model/subnets/channels.hpp"

namespace archcast::model {
namespace {

namespace edit = graph::edit;

struct TensorStatistics {
  int axis = 1;
  graph::Shape broadcast_shape;
  gp::Vector sums;
  Eigen::VectorXf peaks;
  double vectors = 0;
  std::vector<double> lows, highs;  ///< For each call.

  void add(const graph::Array& array, const edit::Padding& padding, const graph::Arrays& call) {
    const ChannelVectors values(array, array.shape.size() > 1 ? axis : 0, padding, call);
    if (values.count() == 0) return;
    const ChannelVectors::Summary summary = values.summarise();
    lows.push_back(summary.lows.minCoeff());
    highs.push_back(summary.highs.maxCoeff());
    if (vectors == 0) {
      broadcast_shape.assign(axis < 0 ? 1 : std::max<std::int64_t>(std::ssize(array.shape) - axis, 1), 1);
      broadcast_shape.front() = values.channels();
      sums = gp::Vector::Zero(values.channels());
      peaks = Eigen::VectorXf::Zero(values.channels());
    }
    vectors += static_cast<double>(values.count());
    sums += summary.sums.cast<double>();
    peaks = peaks.cwiseMax(summary.highs).cwiseMax(-summary.lows);
  }
};

edit::Constant constant_of(graph::Shape shape, const Eigen::VectorXf& values) {
  return edit::Constant::of(std::move(shape), std::vector(values.begin(), values.end()));
}

}  // namespace

void add_statistics(edit::Supernet& supernet, const engine::OnnxEnvironment& environment, const Calls& calls,
                    const Runner& runner) {
  edit::Model& model = supernet.model;
  const edit::Wiring wiring(model);
  std::map<std::string, TensorStatistics> statistics;
  const Strings ranged = edit::tensors_with_ranges(model);
  for (const std::string& tensor : ranged) statistics[tensor];
  for (const edit::Node& node : model.nodes) {
    const auto layer = edit::Linear::of(model, wiring, node);
    if (layer && layer->kind != edit::Linear::Kind::table) statistics[node.inputs.front()].axis = layer->channel_axis();
  }
  for (const edit::Block& block : supernet.structure.blocks) {
    if (block.join != edit::nobody)
      statistics[model.nodes[block.join].inputs[block.join_position]].axis = block.join_axis;
  }

  Strings tensors;
  for (const auto& entry : statistics) tensors.push_back(entry.first);
  const edit::Padding padding(model);
  const Watcher add = [&](std::size_t tensor, const graph::Array& array, std::size_t /*number*/,
                          const graph::Arrays& call) { statistics.at(tensors[tensor]).add(array, padding, call); };
  watch_tensors(environment, model, tensors, calls, add, "watching activations", runner);

  for (const auto& [tensor, own] : statistics) {
    if (own.vectors == 0 || !own.sums.allFinite())
      fail("on these samples, its tensor {} is empty, or holds NaN or infinity", excerpt(tensor));
    model.constants[edit::Supernet::channel_means(tensor)] =
        constant_of(own.broadcast_shape, (own.sums / own.vectors).cast<float>());
    model.constants[edit::Supernet::channel_peaks(tensor)] = constant_of({own.peaks.size()}, own.peaks);
  }
  // The mean of the calls' extremes clips rare values, and so leaves finer steps for all others (Jacob et al., 2018).
  for (const std::string& tensor : ranged) {
    const TensorStatistics& own = statistics.at(tensor);
    const float least = std::max(static_cast<float>(mean(own.lows)), edit::least_that_matters(model, wiring, tensor));
    model.constants[edit::Supernet::range(tensor)] =
        edit::Constant::of<float>({2}, {least, static_cast<float>(mean(own.highs))});
  }
}

}  // namespace archcast::model
