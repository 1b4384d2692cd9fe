#include "model/subnets/statistics.hpp"

#include "core/error.hpp"
#include "graph/edit/linear.hpp"
#include "model/subnets/channels.hpp"

namespace archcast::model {
namespace {

namespace edit = graph::edit;

struct TensorStatistics {
  int axis = 1;
  graph::Shape broadcast_shape;
  gp::Vector sums;
  Eigen::VectorXf channel_lows, channel_highs;
  double vectors = 0;

  void add(const graph::Array& array, const edit::Padding& padding, const graph::Arrays& call) {
    const ChannelVectors values(array, array.shape.size() > 1 ? axis : 0, padding, call);
    if (values.count() == 0) return;
    const ChannelVectors::Summary summary = values.summarise();

    if (vectors == 0) {
      broadcast_shape.assign(axis < 0 ? 1 : std::max<std::int64_t>(std::ssize(array.shape) - axis, 1), 1);
      broadcast_shape.front() = values.channels();
      sums = gp::Vector::Zero(values.channels());
      channel_lows = summary.lows;
      channel_highs = summary.highs;
    }
    vectors += static_cast<double>(values.count());
    sums += summary.sums.cast<double>();
    channel_lows = channel_lows.cwiseMin(summary.lows);
    channel_highs = channel_highs.cwiseMax(summary.highs);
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
    const Eigen::VectorXf means = (own.sums / own.vectors).cast<float>();
    model.constants[edit::Supernet::channel_means(tensor)] = constant_of(own.broadcast_shape, means);
    model.constants[edit::Supernet::channel_peaks(tensor)] =
        constant_of({means.size()}, (own.channel_highs - means).cwiseMax(means - own.channel_lows));
  }
}

}  // namespace archcast::model
