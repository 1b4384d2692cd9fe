#include "model/subnets/ranges.hpp"

#include "core/parallel.hpp"
#include "core/random.hpp"
#include "graph/edit/qdq.hpp"
#include "model/subnets/channels.hpp"

namespace archcast::model {
namespace {

namespace edit = graph::edit;

using ByteRange = std::pair<float, float>;

/// What some calls showed of a tensor.
struct SeenValues {
  float floor = -INFINITY;          ///< Lower values all have the same effect.
  std::vector<double> lows, highs;  ///< For each call.
  std::vector<float> drawn;         ///< Some of its vectors of channels, one after the other.
  std::int64_t channels = 1;

  void add(const ChannelVectors& vectors, std::uint64_t seed) {
    constexpr std::int64_t values_for_call = 4000;
    if (vectors.count() == 0) return;
    const ChannelVectors::Summary summary = vectors.summarise();
    lows.push_back(std::max(summary.lows.minCoeff(), floor));
    highs.push_back(summary.highs.maxCoeff());
    channels = vectors.channels();
    Rng rng(seed);
    for (std::size_t draw = 0; draw < std::min<std::size_t>(vectors.count(), 2 + (values_for_call / channels));
         ++draw) {
      for (const float value : vectors.at(rng.below(vectors.count()))) drawn.push_back(std::max(value, floor));
    }
  }

  /// The mean of the calls' extremes (Jacob et al., 2018).
  ByteRange usual_extremes() const { return {mean(lows), mean(highs)}; }

  /// The range with the least squared error of clipping and rounding (Banner et al., 2019). With `relative`, a
  /// channel's error counts against its own variance, since a depthwise layer or a batch norm may scale a small channel
  /// up.
  ByteRange least_error(bool relative) const {
    constexpr int steps = 20;
    constexpr double narrowest = 0.05;
    const Eigen::Map<const Eigen::ArrayXXf> values(drawn.data(), channels, std::ssize(drawn) / channels);
    const Eigen::ArrayXf variances = (values.colwise() - values.rowwise().mean()).square().rowwise().mean();
    Eigen::ArrayXf weights = Eigen::ArrayXf::Ones(channels);
    if (relative) weights = (variances + (0.01F * variances.mean()) + 1e-20F).inverse();
    weights /= weights.sum();
    // For each end: where it may lie, and the error of clipping there.
    const auto ends = [&](float sign, double extreme) {
      std::vector<std::pair<float, float>> tried;
      for (int step = 0; step < steps; ++step) {
        const auto end = static_cast<float>(std::max(sign * extreme, 0.0) * std::pow(narrowest, step / (steps - 1.0)));
        tried.emplace_back(end, (((sign * values) - end).max(0).square().rowwise().mean() * weights).sum());
      }
      return tried;
    };
    const auto upper = ends(1, std::ranges::max(highs));
    std::pair<float, ByteRange> best{INFINITY, usual_extremes()};
    for (const auto& [below, error_below] : ends(-1, std::ranges::min(lows))) {
      for (const auto& [above, error_above] : upper) {
        const float step = (below + above) / 255;
        best = std::min(best, {error_below + error_above + (step * step / 12), {-below, above}});
      }
    }
    return best.second;
  }
};

std::vector<std::vector<double>> first_outputs(const edit::Model& model, const engine::OnnxEnvironment& environment,
                                               const Calls& calls, const Runner& runner) {
  const engine::OnnxSession session(environment, engine::OnnxModel::written(model));
  std::vector<std::vector<double>> outputs(calls.count);
  parallel_for(calls.count, runner.threads, [&](std::size_t call) {
    runner.throw_if_cancelled();
    outputs[call] = session.results(calls.at(call)).at(model.outputs.front()).numbers();
  });
  return outputs;
}

}  // namespace

void add_ranges(edit::Supernet& supernet, const engine::OnnxEnvironment& environment, const Calls& calls,
                const Runner& runner) {
  edit::Model& model = supernet.model;
  const Strings tensors = edit::tensors_with_ranges(model);
  if (tensors.empty()) return;
  const edit::Wiring wiring(model);
  const edit::Padding padding(model);
  std::vector<SeenValues> seen;
  for (const std::string& tensor : tensors) seen.push_back({edit::least_that_matters(model, wiring, tensor)});
  const Watcher add = [&](std::size_t tensor, const graph::Array& array, std::size_t number,
                          const graph::Arrays& call) {
    seen[tensor].add(ChannelVectors(array, 1, padding, call), number);
  };
  watch_tensors(environment, model, tensors, calls, add, "finding ranges", runner);

  std::array<std::vector<ByteRange>, 3> rules;
  rules.fill(std::vector(tensors.size(), ByteRange(0, 1)));
  parallel_for(tensors.size(), runner.threads, [&](std::size_t at) {
    if (seen[at].drawn.empty()) return;
    rules[0][at] = seen[at].usual_extremes();
    rules[1][at] = seen[at].least_error(false);
    rules[2][at] = seen[at].least_error(true);
  });
  const auto use = [&](const std::vector<ByteRange>& ranges) {
    for (std::size_t at = 0; at < tensors.size(); ++at)
      model.constants[edit::Supernet::range(tensors[at])] =
          edit::Constant::of<float>({2}, {ranges[at].first, ranges[at].second});
  };

  edit::Plan plan = edit::Plan::whole(supernet.structure);
  const auto wanted = first_outputs(supernet.subnet(plan), environment, calls, runner);
  std::ranges::fill(plan.precisions, edit::Precision::int8);
  std::array<double, rules.size()> errors{};
  for (std::size_t rule = 0; rule < rules.size(); ++rule) {
    use(rules[rule]);
    const auto given = first_outputs(supernet.subnet(plan), environment, calls, runner);
    for (std::size_t call = 0; call < calls.count; ++call) {
      const bool fits = given[call].size() == wanted[call].size();
      errors[rule] += (gp::as_vector(wanted[call]) -
                       (fits ? gp::as_vector(given[call]) : gp::Vector::Zero(std::ssize(wanted[call]))))
                          .squaredNorm();
    }
  }
  use(rules[std::ranges::min_element(errors) - errors.begin()]);
}

}  // namespace archcast::model
