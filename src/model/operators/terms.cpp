#include "model/operators/terms.hpp"

#include <array>
#include <cmath>
#include <map>

namespace archcast::model {
namespace {

using graph::Family;
using graph::Kind;

// The order of these enums, and of graph::Kind, is part of the model file.

/// What a term is the cost of. A weight for `of_all` bears on every term of its operator.
enum Cost : std::uint8_t { of_macs, of_activations, of_weights, of_launch, of_call, of_all };

constexpr std::size_t operator_costs = of_launch + 1;

/// What one unit of each work is expected to cost, in MACs.
constexpr std::array expected_costs{1.0, 2.0, 1.0, 1e5, 1e5};

enum WeightGroup : std::uint8_t {
  level_group,
  work_group,
  family_work_group,
  kind_work_group,
  kind_group,
  precision_group,
  timing_group,
  product_family_slope_group,
  product_kind_slope_group,
  product_traffic_slope_group,
  family_slope_group,
  kind_slope_group,
  family_alignment_group,
  kind_alignment_group,
  family_curve_group,
  kind_curve_group,
  fusing_edge_group,
  other_edge_group,
  anchor_group,
  anchor_family_group,
  consumer_group,
  weight_groups
};

/// The size of the groups that hardware computes channels in, and of the tiles that it cuts products into.
constexpr std::array alignments{4.0, 8.0, 16.0, 32.0};
constexpr std::array tiles{32.0, 128.0};

bool is_convolution(std::optional<Kind> kind) { return kind && *kind <= Kind::transposed_conv; }

class TermBuilder {
 public:
  TermBuilder(const OperatorTraits& traits, TimedAs timed_as, bool edges)
      : traits_(traits), kind_(static_cast<int>(traits.kind)), family_(graph::family_of(traits.kind)) {
    const std::array<double, operator_costs> amounts{traits.macs, traits.activation_bytes, traits.weight_bytes, 1};
    for (int work = 0; work < amounts.size(); ++work) {
      if (amounts[work] <= 0) continue;
      terms_[work] = {std::log(amounts[work] * expected_costs[work]) + (edges ? expected_log_share() : 0),
                      {{gp::level_key, 1}}};
      add(work_group, 0, 0, static_cast<Cost>(work));
      add(family_work_group, static_cast<int>(family_), 0, static_cast<Cost>(work));
      add(kind_work_group, kind_, 0, static_cast<Cost>(work));
    }
    add(kind_group, kind_, 0, of_all);
    family_ == Family::product ? add_product_sizes() : add_other_sizes();
    if (edges) add_edges();
    if (const int precision = static_cast<int>(traits.precision); precision != 0) {
      add(precision_group, graph::kind_count + static_cast<int>(family_), precision, main_work());
      add(precision_group, kind_, precision, main_work());
    }
    if (traits.network_weight_bytes > 0) add_network_features();
    if (timed_as == TimedAs::network) return;
    add(timing_group, static_cast<int>(timed_as), 0, of_all);
    // Most of a profiler's overhead is a fixed time for each kernel, so the launch may differ five times as much.
    add(timing_group, static_cast<int>(timed_as), 0, of_launch, 5);
  }

  std::vector<gp::RateTerm> take() {
    std::vector<gp::RateTerm> terms;
    for (gp::RateTerm& term : terms_) {
      if (!term.features.empty()) terms.push_back(std::move(term));
    }
    return terms;
  }

  /// From the top, a key has the group, 8 bits for the kind or family, 16 for which of its weights it is, and 8 for the
  /// cost.
  static gp::RateKey key_of(WeightGroup group, int owner, int detail, Cost work) {
    return (((((gp::RateKey{group} * 256) + owner) * 65'536) + detail) * 256) + work;
  }

 private:
  /// Nearly every runtime folds a batch norm into the convolution before it, and most fuse a simple activation.
  double expected_log_share() const {
    const Kind kind = traits_.kind;
    if (kind == Kind::batch_norm && traits_.only_reader && is_convolution(traits_.producer)) return -4;
    const bool simple = kind == Kind::relu || kind == Kind::hard_activation || kind == Kind::add_constant;
    return simple && (is_convolution(traits_.anchor) || traits_.anchor == Kind::dense) ? -1.5 : 0;
  }

  Cost main_work() const { return family_ == Family::product ? of_macs : of_activations; }

  void add(WeightGroup group, int owner, int detail, Cost work, double value = 1) {
    for (int own = 0; own < terms_.size() && value != 0; ++own) {
      if (!terms_[own].features.empty() && (work == of_all || work == own))
        terms_[own].features.push_back({key_of(group, owner, detail, work), value});
    }
  }

  /// A quantity in which the log of the main rate is linear. Each call is for the next quantity.
  void add_slope(double value, WeightGroup of_family, WeightGroup of_kind) {
    add(of_family, static_cast<int>(family_), slopes_, main_work(), value);
    add(of_kind, kind_, slopes_, main_work(), value);
    if (family_ == Family::product) add(product_traffic_slope_group, kind_, slopes_, of_activations, value);
    ++slopes_;
  }

  /// The same for a piecewise linear function of log size, with a knot at every so many doublings.
  void add_curve(double size, double doublings) {
    const double place = std::log2(size) / doublings;
    const int knot = static_cast<int>(place);
    for (const auto& [at, share] : {std::pair(knot, 1 - (place - knot)), {knot + 1, place - knot}}) {
      add(family_curve_group, static_cast<int>(family_), (curves_ * 256) + at, main_work(), share);
      add(kind_curve_group, kind_, (curves_ * 256) + at, main_work(), share);
    }
    ++curves_;
  }

  /// Each log size is centred on a usual one, and scaled by its usual spread.
  void add_product_sizes() {
    const OperatorTraits& op = traits_;
    const bool suits_winograd = op.window == 9 && !op.strided && !op.dilated;
    for (const double value :
         {(std::log2(op.rows) - 9) / 3, (std::log2(op.columns) - 7.5) / 2,
          op.depth > 1 ? (std::log2(op.depth) - 7.5) / 2 : 0, op.window > 1 ? (std::log2(op.window) / 3) - 1 : 0,
          op.kind == Kind::grouped_conv ? (std::log2(op.groups) / 3) - 1.3 : 0, flag(op.strided), flag(op.dilated),
          flag(suits_winograd)})
      add_slope(value, product_family_slope_group, product_kind_slope_group);
    const auto add_alignment = [&](double value) { add_slope(value, family_alignment_group, kind_alignment_group); };
    for (const double alignment : alignments) {
      add_alignment(flag(std::fmod(op.columns, alignment) != 0));
      add_alignment(flag(op.depth > 1 && std::fmod(op.depth, alignment) != 0));
    }
    for (const double tile : tiles) {
      // The log of how much larger the product becomes once it is padded to whole tiles.
      for (const double size : {op.columns, op.rows})
        add_alignment(2 * std::min(2.0, std::log(std::ceil(size / tile) * tile / size)));
    }
    add_curve(op.rows, 2);
    add_curve(op.columns, 2);
    if (op.depth > 1) add_curve(op.depth, 2);
  }

  void add_other_sizes() {
    const OperatorTraits& op = traits_;
    for (const double value :
         {(std::log2(op.elements) - 17) / 3, (std::log2(op.inner_size) - 5) / 2, std::log2(op.window) / 3,
          flag(op.strided), flag(op.broadcasts), flag(op.changes_inner), flag(op.many_axes)})
      add_slope(value, family_slope_group, kind_slope_group);
    add_curve(op.elements, 3);
  }

  /// Each has the next free detail of a group whose other weights have the detail 0, or a precision.
  void add_network_features() {
    const OperatorTraits& op = traits_;
    const auto ramp = [](double size, int first_doubling) {
      return std::clamp(std::log2(size) - first_doubling, 0.0, 1.0);
    };
    const auto family = static_cast<int>(family_);
    // What stays the same between runs gets dearer with each cache that it outgrows. There is a ramp for each doubling
    // from 512 KiB to 256 MiB.
    for (int doubling = 19; doubling < 28; ++doubling) {
      if (family_ == Family::product)
        add(family_work_group, family, doubling, of_weights, 0.5 * ramp(op.network_weight_bytes, doubling));
      if (!op.producer || op.kind == Kind::matmul)
        add(family_work_group, family, doubling, of_activations, 0.2 * ramp(op.network_weight_bytes, doubling));
    }
    // Changes of layout, which a runtime adds around convolutions, are what suffers from an aligned plane.
    const bool by_convolution = is_convolution(op.producer) || is_convolution(op.consumer);
    for (int doubling = 6; doubling < 10 && op.channels > 1; ++doubling) {
      if (by_convolution)
        add(family_work_group, family, doubling, of_activations, 0.5 * ramp(op.plane_alignment, doubling));
      add(kind_work_group, kind_, doubling + (by_convolution ? 4 : 0), of_activations,
          0.3 * ramp(op.plane_alignment, doubling));
    }
    if (family_ != Family::product) {
      // A runtime may keep channels in blocks, and convert a tensor whose channels do not fill those.
      add(kind_group, kind_, 1, of_all, 0.5 * flag(by_convolution && std::fmod(op.channels, 16) != 0));
      if (op.kind == Kind::resize) add(kind_group, kind_, 2, of_all, std::log2(op.window));
      return;
    }
    // A product with one row has a kernel of its own.
    for (const Cost work : {of_macs, of_activations, of_weights}) {
      add(kind_work_group, kind_, 1, work, flag(op.rows == 1));
      add(kind_work_group, kind_, 2, work, flag(op.whole_attention));
    }
    // With more rows, the wait for weights overlaps with more arithmetic.
    add(kind_work_group, kind_, 3, of_weights, (std::log2(op.rows) - 5) / 5);
    add(kind_work_group, kind_, 4, of_weights, std::clamp((std::log2(op.network_weight_bytes) - 22) / 5, 0.0, 1.0));
    if (op.precision == OperatorTraits::Precision::full) return;
    int detail = static_cast<int>(op.precision);
    const auto add_for_precision = [&](Cost work, double value) {
      add(precision_group, kind_, detail += 4, work, value);
    };
    for (const Cost work : {of_activations, of_weights}) add_for_precision(work, 1);
    for (const Cost work : {of_macs, of_activations}) add_for_precision(work, flag(op.widens));
    for (const Cost work : {of_macs, of_weights}) add_for_precision(work, flag(op.rows == 1));
    for (const double size : {op.rows, op.columns, op.depth}) add_for_precision(of_macs, (std::log2(size) - 8) / 10);
  }

  void add_edges() {
    const auto code = [](std::optional<Kind> kind) { return kind ? 1 + static_cast<int>(*kind) : 0; };
    const bool can_fuse = family_ == Family::elementwise;
    add(can_fuse ? fusing_edge_group : other_edge_group, kind_,
        (2 * code(traits_.producer)) + (traits_.only_reader ? 1 : 0), of_all);
    add(consumer_group, kind_, code(traits_.consumer), of_all);
    if (can_fuse) add(anchor_group, kind_, code(traits_.anchor), of_all);
    if (traits_.anchor)
      add(anchor_family_group, kind_,
          is_convolution(traits_.anchor) ? 0 : 1 + static_cast<int>(graph::family_of(*traits_.anchor)), of_all);
  }

  static double flag(bool value) { return value ? 1 : 0; }

  const OperatorTraits& traits_;
  int kind_;
  Family family_;
  std::array<gp::RateTerm, operator_costs> terms_;  ///< Those of work that the operator does not do have no features.
  int slopes_ = 0;
  int curves_ = 0;
};

}  // namespace

std::vector<double> prior_deviations() {
  std::vector<double> deviations(weight_groups);
  const auto set = [&](double deviation, std::initializer_list<WeightGroup> groups) {
    for (const WeightGroup group : groups) deviations[group] = deviation;
  };
  set(2, {level_group, work_group});
  set(0.5, {family_work_group, kind_work_group, kind_group, precision_group, fusing_edge_group, anchor_family_group});
  set(0.3, {anchor_group});
  set(0.2, {family_slope_group, kind_slope_group});
  set(0.15, {timing_group, product_family_slope_group, product_kind_slope_group, product_traffic_slope_group});
  set(0.1, {family_curve_group, kind_curve_group, other_edge_group, consumer_group});
  set(0.06, {family_alignment_group, kind_alignment_group});
  return deviations;
}

std::map<gp::RateKey, double> weights_for_speed(double macs_per_ms) {
  // In MACs per millisecond, about what one CPU core reaches, for which expected_costs are stated. It only centres the
  // prior, and the timings move each weight from there.
  constexpr double one_core = 2.5e7;
  const double log_speedup = std::log(std::max(1.0, macs_per_ms / one_core));
  const auto key = [](Cost work) { return TermBuilder::key_of(work_group, 0, 0, work); };
  return {{key(of_activations), log_speedup / 2},
          {key(of_weights), log_speedup / 2},
          {key(of_launch), log_speedup},
          {key(of_call), log_speedup}};
}

std::size_t precision_weight_group() { return precision_group; }

std::vector<gp::RateTerm> terms_of(const OperatorTraits& traits, TimedAs timed_as, bool edges) {
  return TermBuilder(traits, timed_as, edges).take();
}

std::vector<gp::RateTerm> terms_of(std::span<const OperatorTraits> operators, TimedAs timed_as, bool edges) {
  std::map<OperatorTraits, int> counts;
  for (const OperatorTraits& traits : operators) ++counts[traits];
  std::vector<gp::RateTerm> all;
  if (timed_as == TimedAs::network) all.push_back(call_term());
  for (const auto& [traits, count] : counts) {
    for (gp::RateTerm& term : terms_of(traits, timed_as, edges))
      all.emplace_back(std::move(term)).log_amount += std::log(count);
  }
  return all;
}

gp::RateTerm call_term() {
  return {std::log(expected_costs[of_call]), {{gp::level_key, 1}, {TermBuilder::key_of(work_group, 0, 0, of_call), 1}}};
}

}  // namespace archcast::model
