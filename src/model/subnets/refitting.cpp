#include "model/subnets/refitting.hpp"

#include <fstream>

#include "core/error.hpp"
#include "core/random.hpp"
#include "graph/edit/linear.hpp"
#include "model/subnets/channels.hpp"
#include "model/subnets/regression.hpp"

namespace archcast::model {
namespace {

namespace edit = graph::edit;

/// A convolution has far more pixels than a regression needs. So many vectors for each channel are drawn from them.
constexpr double vectors_per_channel = 200;

/// A layer that reads a group.
struct GroupReader {
  edit::Block* block;
  edit::Group* group;
  const edit::Cut* cut;
  edit::Linear layer;

  Eigen::Index taps() const {
    return static_cast<Eigen::Index>(layer.weights.size()) / layer.inputs() / layer.outputs();
  }

  /// The place of a weight in the layer's own layout, if that has so many channels.
  Eigen::Index place(Eigen::Index row, Eigen::Index channel, Eigen::Index channels, Eigen::Index taps) const {
    return layer.is_convolution() ? ((((row / taps) * channels) + channel) * taps) + (row % taps)
                                  : (channel * layer.outputs()) + row;
  }

  /// [outputs × taps, channels]
  gp::Matrix weights() const {
    const std::vector<float> values = layer.weights.floats();
    return gp::Matrix::NullaryExpr(layer.outputs() * taps(), layer.inputs(),
                                   [&, taps = taps()](Eigen::Index row, Eigen::Index channel) {
                                     return values[place(row, channel, layer.inputs(), taps)];
                                   });
  }

  /// Those that always stay, and then the others by their units' order.
  Indices channels_in_order() const {
    std::vector<int> ranks(group->units);
    for (int rank = 0; rank < group->units; ++rank) ranks[group->order[rank]] = rank;
    Indices channels = first_indices(cut->units.size());
    std::ranges::stable_sort(
        channels, {}, [&](std::size_t at) { return cut->units[at] == edit::nobody ? -1 : ranks[cut->units[at]]; });
    return channels;
  }
};

/// Shrinks the correlations toward zero, the more so the fewer vectors there are for each channel. A refitted layer
/// then stays near its own weights where the samples say little.
void regularise(gp::Matrix& covariance, double vectors) {
  const double ridge = std::clamp(0.05 * static_cast<double>(covariance.rows()) / vectors, 1e-4, 1.0);
  const double for_dead_channels = (1e-6 * covariance.diagonal().mean()) + 1e-30;
  covariance.diagonal() = (covariance.diagonal().array().max(0) * (1 + ridge)) + for_dead_channels;
}

class Refitter {
 public:
  Refitter(edit::Supernet& supernet, Path scratch, Runner runner)
      : supernet_(supernet),
        scratch_(std::move(scratch)),
        stream_(scratch_, std::ios::binary),
        runner_(std::move(runner)) {}

  /// A group's main layer must come before its others.
  void refit(const GroupReader& reader, Moments& moments) {
    const double vectors = moments.count();
    auto [means, covariance] = moments.finish();
    regularise(covariance, vectors);
    const gp::Matrix weights = reader.weights();
    edit::Group& group = *reader.group;
    edit::Block& block = *reader.block;
    const bool is_main = reader.cut->node == group.main_layer;
    if (is_main) group.order = order_units(covariance, weights, reader.cut->units, group.units, runner_);
    const Indices order = reader.channels_in_order();
    const PrefixRegression regression(covariance, weights, order, runner_.threads);

    for (std::size_t at = 0; at < block.sizes.size(); ++at) {
      const int units = group.units_at(1.0 * block.sizes[at] / block.full_size());
      if (block.sizes[at] == 0 || units == group.units) continue;
      const graph::Shape kept = group.kept_positions(*reader.cut, units);
      if (is_main) block.unexplained[at] += regression.unexplained(std::ssize(kept));
      Indices by_channel = first_indices(kept.size());
      std::ranges::sort(by_channel, {}, [&](std::size_t rank) { return order[rank]; });
      const gp::Matrix refitted = regression.weights(std::ssize(kept))(Eigen::placeholders::all, by_channel);
      store(reader, units, refitted, (weights * means) - (refitted * means(kept)));
    }
  }

 private:
  void store(const GroupReader& reader, int units, const gp::Matrix& weights, const gp::Vector& shifts) {
    const Eigen::Index taps = reader.taps();
    std::vector<float> values(weights.size());
    for (Eigen::Index channel = 0; channel < weights.cols(); ++channel) {
      for (Eigen::Index row = 0; row < weights.rows(); ++row)
        values[reader.place(row, channel, weights.cols(), taps)] = static_cast<float>(weights(row, channel));
    }
    graph::Shape shape = reader.layer.weights.shape;
    shape[reader.layer.input_axis()] = weights.cols();
    const std::streamoff offset = stream_.tellp();
    if (!stream_
             .write(reinterpret_cast<const char*>(values.data()),
                    static_cast<std::streamsize>(values.size() * sizeof(float)))
             .flush())
      fail("{} cannot be written; the disk may be full", scratch_.string());
    auto& constants = supernet_.model.constants;
    constants[edit::Supernet::refitted_weights(reader.cut->node, units)] =
        edit::Constant::in_file(graph::DataType::float32, shape, scratch_, offset);
    const Eigen::VectorXf by_output =
        shifts.reshaped(taps, reader.layer.outputs()).colwise().sum().transpose().cast<float>();
    constants[edit::Supernet::refitted_shift(reader.cut->node, units)] =
        edit::Constant::of({by_output.size()}, std::vector(by_output.begin(), by_output.end()));
  }

  edit::Supernet& supernet_;
  Path scratch_;
  std::ofstream stream_;
  Runner runner_;
};

std::vector<GroupReader> readers_of_groups(edit::Supernet& supernet) {
  const edit::Wiring wiring(supernet.model);
  std::vector<GroupReader> readers;
  for (edit::Block& block : supernet.structure.blocks) {
    for (const int size : block.sizes) block.unexplained.push_back(size == 0 ? 1 : 0);
    for (edit::Group& group : block.groups) {
      std::ranges::stable_partition(group.cuts, [&](const edit::Cut& cut) { return cut.node == group.main_layer; });
      for (const edit::Cut& cut : group.cuts) {
        if (cut.kind == edit::Cut::Kind::layer_inputs)
          readers.push_back(
              {&block, &group, &cut, edit::Linear::of(supernet.model, wiring, supernet.model.nodes[cut.node]).value()});
      }
    }
  }
  return readers;
}

}  // namespace

void refit_groups(edit::Supernet& supernet, const engine::OnnxEnvironment& environment, const Calls& calls,
                  const Path& scratch, const Runner& runner) {
  const edit::Model original = supernet.model;
  const edit::Padding padding(original);
  const std::vector<GroupReader> readers = readers_of_groups(supernet);
  Refitter refitter(supernet, scratch, runner);
  // The covariances of one pass over the samples may take so much memory.
  const double most_bytes = std::max(4e8, original.weight_bytes() / 2);
  for (std::size_t first = 0; first < readers.size();) {
    std::vector<Moments> moments;
    Strings tensors;
    for (double bytes = 0; bytes < most_bytes && first + moments.size() < readers.size();) {
      const GroupReader& reader = readers[first + moments.size()];
      moments.emplace_back(reader.layer.inputs());
      tensors.push_back(original.nodes[reader.cut->node].inputs.front());
      bytes += sizeof(float) * std::pow(reader.layer.inputs(), 2);
    }
    const Watcher add = [&](std::size_t at, const graph::Array& array, std::size_t number, const graph::Arrays& call) {
      const ChannelVectors vectors(array, readers[first + at].layer.channel_axis(), padding, call);
      const double wanted =
          std::ceil(vectors_per_channel * static_cast<double>(vectors.channels()) / static_cast<double>(calls.count));
      Indices drawn = first_indices(vectors.count());
      Rng(number).shuffle(drawn);
      drawn.resize(std::min(drawn.size(), static_cast<std::size_t>(wanted)));
      for (const std::size_t vector : drawn) moments[at].add(vectors.at(vector));
    };
    watch_tensors(environment, original, tensors, calls, add, "learning covariances", runner);
    Progress progress(runner, "ordering and refitting", moments.size());
    for (Moments& own : moments) {
      refitter.refit(readers[first++], own);
      progress.advance();
    }
  }
}

}  // namespace archcast::model
