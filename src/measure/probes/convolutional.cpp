#include <fmt/format.h>
#include <numeric>
#include "measure/probes/families.hpp"

namespace archcast::measure {

namespace {

using ProbeActivation = ProbeNetwork::Activation;

/// A tensor of images.
struct Maps {
  std::string name;
  std::int64_t channels = 0;
  std::int64_t side = 0;
};

class ConvolutionalWriter {
 public:
  explicit ConvolutionalWriter(ProbeNetwork& net) : net_(net) {}

  void write() {
    const std::int64_t side = net_.one_of({7,  7,  8,  9,  12, 14, 14, 14, 16, 19, 24, 28,  28,  28,
                                           32, 32, 36, 48, 56, 56, 56, 64, 64, 72, 96, 112, 112, 128});
    // Networks double their channels as they halve their sides.
    std::int64_t channels =
        net_.aligned(std::max(8.0, static_cast<double>(net_.size_between(1200, 11'000)) / static_cast<double>(side)));
    Maps x = side >= 56 && net_.chance(0.7) ? stem(channels, side)
                                            : Maps{net_.input({batch_, channels, side, side}), channels, side};
    if (net_.chance(0.6)) x = activated(unit(x, channels, 1));
    using Block = Maps (ConvolutionalWriter::*)(const Maps&, std::int64_t, std::int64_t);
    using Self = ConvolutionalWriter;
    const auto block = net_.one_of<Block>({&Self::plain, &Self::basic, &Self::bottleneck, &Self::bottleneck,
                                           &Self::bottleneck, &Self::inverted, &Self::inverted, &Self::inverted,
                                           &Self::dense, &Self::branches, &Self::split, &Self::modern});
    const std::int64_t blocks = net_.size_between(1, 7);
    const std::size_t shrinking = net_.rng.below(2 * blocks);
    for (std::int64_t at = 0; at < blocks; ++at) {
      const bool shrinks = at == shrinking && x.side > 7;
      if (shrinks) channels = net_.aligned(static_cast<double>(channels) * net_.one_of({1.0, 1.5, 2.0, 2.0}));
      x = (this->*block)(x, channels, shrinks ? 2 : 1);
    }
    net_.output(net_.chance(0.85) ? classify(x) : upsample(x).name);
  }

 private:
  Maps convolution(const Maps& x, std::int64_t channels, std::int64_t kernel, std::int64_t stride, std::int64_t groups,
                   bool bias) {
    const std::int64_t dilation = kernel == 3 && stride == 1 && dilates_ ? 2 : 1;
    const std::int64_t margin = dilation * (kernel / 2);
    // Models from TensorFlow pad in an operator of their own.
    const bool pads_first = pads_apart_ && stride > 1 && margin > 0;
    const std::string padded =
        pads_first ? net_.node("Pad", {x.name, net_.integers({0, 0, margin, margin, 0, 0, margin, margin})}) : x.name;
    const std::string op = fmt::format(
        "Conv<kernel_shape=[{0},{0}],strides=[{1},{1}],pads=[{2},{2},{2},{2}],dilations=[{3},{3}],group={4}>", kernel,
        stride, pads_first ? 0 : margin, dilation, groups);
    return {net_.convolve(op, padded, {channels, x.channels / groups, kernel, kernel}, bias), channels,
            (x.side + stride - 1) / stride};
  }

  Maps batch_norm(const Maps& x) {
    const auto row = [&] { return net_.weights({x.channels}); };
    return with(x, net_.node("BatchNormalization", {x.name, row(), row(), row(), row()}));
  }

  Maps group_norm(const Maps& x) {
    const std::int64_t groups = std::gcd(x.channels, std::int64_t{32});
    const std::string normed = net_.node("InstanceNormalization", {net_.reshape(x.name, {0, groups, -1}),
                                                                   net_.weights({groups}), net_.weights({groups})});
    const std::string scaled = net_.node(
        "Mul", {net_.reshape(normed, {batch_, x.channels, x.side, x.side}), net_.weights({x.channels, 1, 1})});
    return with(x, net_.node("Add", {scaled, net_.weights({x.channels, 1, 1})}));
  }

  /// A convolution and its norm, which an exporter may have folded into it.
  Maps unit(const Maps& x, std::int64_t channels, std::int64_t kernel, std::int64_t stride = 1,
            std::int64_t groups = 1) {
    Maps y = convolution(x, channels, kernel, stride, groups, folds_norms_);
    if (folds_norms_) return y;
    return norms_groups_ ? group_norm(y) : batch_norm(y);
  }

  static Maps with(const Maps& like, std::string name) { return {std::move(name), like.channels, like.side}; }
  Maps activated(const Maps& x) { return with(x, net_.activate(x.name, activation_)); }
  Maps sum(const Maps& x, const Maps& y) { return with(x, net_.requantised(net_.node("Add", {x.name, y.name}))); }

  Maps pool(const Maps& x, const char* op, std::int64_t kernel, std::int64_t stride) {
    const std::int64_t after = kernel / 2;
    const std::int64_t before = kernel % 2 == 0 ? 0 : after;
    const std::string pooled =
        net_.node(fmt::format("{0}<kernel_shape=[{1},{1}],strides=[{2},{2}],pads=[{3},{3},{4},{4}]>", op, kernel,
                              stride, before, kernel % 2 == 0 ? x.side % 2 : after),
                  {x.name});
    return {net_.requantised(pooled), x.channels, (x.side + stride - 1) / stride};
  }

  Maps join(const std::vector<Maps>& parts) {
    Maps all{.side = parts.front().side};
    Strings names;
    for (const Maps& part : parts) {
      names.push_back(part.name);
      all.channels += part.channels;
    }
    return with(all, net_.requantised(net_.node("Concat<axis=1>", names)));
  }

  Maps shortcut(const Maps& x, std::int64_t channels, std::int64_t stride) {
    if (stride == 1 && x.channels == channels) return x;
    return stride > 1 && net_.chance(0.4) ? unit(pool(x, "AveragePool", 2, 2), channels, 1)
                                          : unit(x, channels, 1, stride);
  }

  Maps squeeze_excite(const Maps& x) {
    if (!excites_) return x;
    Maps gate{net_.requantised(net_.node(averages_ ? "ReduceMean<axes=[2,3]>" : "GlobalAveragePool", {x.name})),
              x.channels, 1};
    gate = activated(convolution(gate, net_.aligned(static_cast<double>(x.channels) / squeeze_), 1, 1, 1, true));
    gate = convolution(gate, x.channels, 1, 1, 1, true);
    const std::string weights =
        net_.node(activation_ == ProbeActivation::hard_swish ? "HardSigmoid" : "Sigmoid", {gate.name});
    return with(x, net_.requantised(net_.node("Mul", {x.name, net_.requantised(weights)})));
  }

  Maps stem(std::int64_t channels, std::int64_t side) {
    const bool pools = side < 80 && net_.chance(0.7);
    const std::int64_t image_side = side * (pools ? 4 : 2);
    const Maps x = activated(
        unit({net_.input({batch_, 3, image_side, image_side}), 3, image_side}, channels, net_.one_of({3, 3, 7}), 2));
    return pools ? pool(x, "MaxPool", 3, 2) : x;
  }

  Maps plain(const Maps& x, std::int64_t channels, std::int64_t stride) {
    if (stride > 1 && net_.chance(0.5)) return activated(unit(pool(x, "MaxPool", 2, 2), channels, 3));
    if (net_.chance(0.3))
      return activated(unit(activated(unit(x, x.channels, kernel_, stride, x.channels)), channels, 1));
    return activated(unit(x, channels, net_.one_of({1, 3, 3, 3, 5}), stride));
  }

  Maps basic(const Maps& x, std::int64_t channels, std::int64_t stride) {
    const Maps y = squeeze_excite(unit(activated(unit(x, channels, 3, stride)), channels, 3));
    return activated(sum(y, shortcut(x, channels, stride)));
  }

  Maps bottleneck(const Maps& x, std::int64_t channels, std::int64_t stride) {
    const std::int64_t wide = group_width_ > 0 ? channels : 2 * channels;
    const std::int64_t groups = group_width_ > 0 ? std::max<std::int64_t>(1, channels / group_width_) : 1;
    const std::int64_t inner =
        group_width_ > 0 ? groups * group_width_ : net_.aligned(static_cast<double>(channels) / 2);
    const Maps start = activates_first_ ? activated(batch_norm(x)) : x;
    const Maps y = activated(unit(activated(unit(start, inner, 1)), inner, 3, stride, groups));
    const Maps result = sum(squeeze_excite(unit(y, wide, 1)), shortcut(x, wide, stride));
    return activates_first_ ? result : activated(result);
  }

  Maps inverted(const Maps& x, std::int64_t channels, std::int64_t stride) {
    const std::int64_t narrow = net_.aligned(static_cast<double>(channels) / 2);
    const std::int64_t inner = net_.aligned(static_cast<double>(narrow) * expansion_);
    const Maps y = fuses_ ? activated(unit(x, inner, 3, stride))
                          : activated(unit(activated(unit(x, inner, 1)), inner, kernel_, stride, inner));
    const Maps result = unit(squeeze_excite(y), narrow, 1);
    return stride == 1 && x.channels == narrow ? sum(result, x) : result;
  }

  Maps dense(const Maps& x, std::int64_t channels, std::int64_t stride) {
    if (stride > 1) return pool(convolution(activated(batch_norm(x)), channels, 1, 1, 1, false), "AveragePool", 2, 2);
    const std::int64_t growth = net_.aligned(net_.one_of({16, 32, 48}));
    return join({x, convolution(activated(unit(activated(batch_norm(x)), 4 * growth, 1)), growth, 3, 1, 1, false)});
  }

  Maps branches(const Maps& x, std::int64_t channels, std::int64_t stride) {
    const std::int64_t part = net_.aligned(static_cast<double>(channels) / 3);
    const auto narrowed = [&](const Maps& source) { return activated(unit(source, part, 1)); };
    return join({activated(unit(narrowed(x), part, 3, stride)), activated(unit(narrowed(x), part, kernel_, stride)),
                 narrowed(pool(x, averages_ ? "AveragePool" : "MaxPool", 3, stride))});
  }

  /// Only half of the channels are computed on.
  Maps split(const Maps& x, std::int64_t channels, std::int64_t stride) {
    const Maps whole = activated(unit(x, 2 * ((channels + 1) / 2), 1, stride));
    const std::int64_t half = whole.channels / 2;
    const Strings halves = averages_
                               ? net_.nodes("Split<axis=1>", {whole.name}, 2)
                               : Strings{net_.slice(whole.name, 1, 0, half), net_.slice(whole.name, 1, half, 2 * half)};
    Maps joined = join({{halves[0], half, whole.side},
                        activated(unit({halves[1], half, whole.side}, half, kernel_, 1, fuses_ ? 1 : half))});
    if (!activates_first_) return joined;
    const std::string shuffled =
        net_.transpose(net_.reshape(joined.name, {batch_, 2, half, whole.side, whole.side}), {0, 2, 1, 3, 4});
    return with(joined, net_.reshape(shuffled, {batch_, 2 * half, whole.side, whole.side}));
  }

  /// A large depthwise kernel, and then an MLP.
  Maps modern(const Maps& given, std::int64_t channels, std::int64_t stride) {
    const Maps x = shortcut(given, channels, stride);
    const Maps mixed = convolution(x, channels, net_.one_of({3, 7, 7}), 1, channels, true);
    const std::int64_t inner = net_.aligned(static_cast<double>(channels) * expansion_);
    if (activates_first_) {
      const Maps y = convolution(folds_norms_ ? group_norm(mixed) : batch_norm(mixed), inner, 1, 1, 1, true);
      const Maps narrowed = convolution(with(y, net_.activate(y.name, ProbeActivation::gelu)), channels, 1, 1, 1, true);
      return sum(with(x, net_.node("Mul", {narrowed.name, net_.weights({channels, 1, 1})})), x);
    }
    std::string y = net_.normalise(net_.transpose(mixed.name, {0, 2, 3, 1}), channels, ProbeNetwork::Norm::layer);
    y = net_.linear(net_.activate(net_.linear(y, channels, inner, true), ProbeActivation::gelu), inner, channels, true);
    return sum(with(x, net_.node("Mul", {net_.transpose(y, {0, 3, 1, 2}), net_.weights({channels, 1, 1})})), x);
  }

  Maps upsample(const Maps& x) {
    const std::int64_t channels = net_.aligned(static_cast<double>(x.channels) / 2);
    if (net_.chance(0.4))
      return {net_.node("ConvTranspose<strides=[2,2]>", {x.name, net_.weights({x.channels, channels, 2, 2})}), channels,
              2 * x.side};
    const std::string op =
        fmt::format(R"(Resize<mode="{}">)", net_.one_of({"nearest", "nearest", "linear", "linear", "cubic"}));
    return unit({net_.node(op, {x.name, "", "", net_.integers({batch_, x.channels, 2 * x.side, 2 * x.side})}),
                 x.channels, 2 * x.side},
                channels, 1);
  }

  std::string classify(const Maps& x) {
    const std::string means = net_.node("Flatten", {net_.requantised(net_.node("GlobalAveragePool", {x.name}))});
    const std::int64_t classes = net_.one_of({10, 1000});
    if (net_.precision != ProbePrecision::full) return net_.linear(means, x.channels, classes, true);
    return net_.node("Gemm<transB=1>", {means, net_.weights({classes, x.channels}), net_.weights({classes})});
  }

  // The style, which is the same throughout a network.
  ProbeNetwork& net_;
  const std::int64_t batch_ = net_.one_of({1, 1, 1, 1, 1, 1, 2, 4});
  const ProbeActivation activation_ =
      net_.one_of({ProbeActivation::relu, ProbeActivation::relu, ProbeActivation::relu, ProbeActivation::relu,
                   ProbeActivation::relu, ProbeActivation::relu6, ProbeActivation::leaky_relu, ProbeActivation::swish,
                   ProbeActivation::swish, ProbeActivation::swish, ProbeActivation::hard_swish,
                   ProbeActivation::hard_swish, ProbeActivation::gelu, ProbeActivation::mish});
  const bool folds_norms_ = net_.chance(0.4) || net_.precision != ProbePrecision::full;
  const bool norms_groups_ = net_.chance(0.08);
  const bool excites_ = net_.chance(0.35);
  const bool averages_ = net_.chance(0.6);
  const bool pads_apart_ = net_.chance(0.25);
  const bool dilates_ = net_.chance(0.04);
  const bool activates_first_ = net_.chance(0.3);
  const bool fuses_ = net_.chance(0.2);
  const double squeeze_ = net_.one_of({4, 16, 24});
  const double expansion_ = net_.one_of({2, 3, 4, 4, 6, 6});
  const std::int64_t kernel_ = net_.one_of({3, 3, 3, 5, 5, 7});
  const std::int64_t group_width_ = net_.one_of({0, 0, 0, 0, 0, 4, 8, 16, 24, 32, 56});
};

}  // namespace

void write_convolutional(ProbeNetwork& net) { ConvolutionalWriter(net).write(); }

}  // namespace archcast::measure
