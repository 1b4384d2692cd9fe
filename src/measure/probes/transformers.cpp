#include <fmt/format.h>
#include "measure/probes/families.hpp"

namespace archcast::measure {

namespace {

class TransformerWriter {
 public:
  TransformerWriter(ProbeNetwork& net, TransformerUse use, bool fused) : net_(net), use_(use), fused_(fused) {}

  void write() {
    std::string x = use_ == TransformerUse::vision ? embed_patches() : embed_tokens();
    // Few tokens cost little, so those networks can be deep enough for their weights to leave the cache.
    for (std::int64_t layers = net_.size_between(1, batch_ * tokens_ <= 64 ? 12 : 3); layers > 0; --layers) {
      x = residual(x, &TransformerWriter::attention);
      x = residual(x, &TransformerWriter::feed_forward);
    }
    if (is_step() && net_.chance(0.5))
      x = net_.linear(net_.normalise(x, width_, norm_), width_, net_.size_between(2000, 60'000), false);
    net_.output(x);
  }

 private:
  using Norm = ProbeNetwork::Norm;
  using Activation = ProbeNetwork::Activation;

  bool is_step() const { return use_ == TransformerUse::decode_step; }

  std::string embed_tokens() {
    if (net_.chance(0.6)) return net_.input({batch_, tokens_, width_});
    const std::string words = net_.node(
        "Gather", {net_.weights({net_.size_between(500, 50'000), width_}), net_.input({batch_, tokens_}, "int64")});
    return net_.node("Add", {words, net_.weights({tokens_, width_})});
  }

  std::string embed_patches() {
    if (net_.chance(0.5)) return net_.input({batch_, tokens_, width_});
    const std::int64_t patch = grid_ > 16 ? 4 : 16;
    const std::string image = net_.input({batch_, 3, grid_ * patch, grid_ * patch});
    const std::string patches =
        net_.convolve(fmt::format("Conv<strides=[{0},{0}]>", patch), image, {width_, 3, patch, patch}, true);
    const std::string rows = net_.transpose(net_.reshape(patches, {batch_, width_, -1}), {0, 2, 1});
    return tokens_ == grid_ * grid_ ? rows : net_.node("Concat<axis=1>", {net_.weights({batch_, 1, width_}), rows});
  }

  std::string residual(const std::string& x, std::string (TransformerWriter::*branch)(const std::string&)) {
    if (normalises_first_) return net_.node("Add", {x, (this->*branch)(net_.normalise(x, width_, norm_))});
    return net_.normalise(net_.node("Add", {(this->*branch)(x), x}), width_, norm_);
  }

  /// `x` is [batch, tokens, from].
  std::string project(const std::string& x, std::int64_t from, std::int64_t to) {
    if (!flattens_ || window_ > 0) return net_.linear(x, from, to, has_bias_);
    return net_.reshape(net_.node("Gemm", {net_.reshape(x, {-1, from}), net_.weights({from, to}), net_.weights({to})}),
                        {batch_, tokens_, to});
  }

  std::string feed_forward(const std::string& x) {
    std::string hidden = net_.activate(project(x, width_, inner_), activation_);
    if (activation_ == Activation::swish) hidden = net_.node("Mul", {hidden, project(x, width_, inner_)});
    return project(hidden, inner_, width_);
  }

  /// Between a grid of tokens and its windows. `shape` has the rows and the columns each on two axes.
  std::string regroup(const std::string& x, const graph::Shape& shape, const graph::Shape& result) {
    return net_.reshape(net_.transpose(net_.reshape(x, shape), {0, 1, 3, 2, 4, 5}), result);
  }

  std::string attention(const std::string& x) {
    if (fused_) return project(fused_attention(x), width_, width_);
    if (window_ == 0) return attend(x, batch_, tokens_);
    const std::int64_t across = grid_ / window_;
    const std::string windows =
        regroup(x, {batch_, across, window_, across, window_, width_}, {-1, window_ * window_, width_});
    return regroup(attend(windows, batch_ * across * across, window_ * window_),
                   {batch_, across, across, window_, window_, width_}, {batch_, tokens_, width_});
  }

  /// The queries, keys and values, each as [batch, heads, tokens, head size].
  Strings project_heads(const std::string& x, std::int64_t batch, std::int64_t tokens) {
    if (joins_projections_ && use_ == TransformerUse::vision) {
      const std::string all = net_.transpose(
          net_.reshape(project(x, width_, 3 * width_), {batch, tokens, 3, heads_, head_size_}), {2, 0, 3, 1, 4});
      Strings parts = net_.nodes("Split<axis=0>", {all}, 3);
      for (std::string& part : parts) part = net_.node("Squeeze", {part, net_.integers({0})});
      return parts;
    }
    const std::int64_t key_width = key_heads_ * head_size_;
    Strings parts =
        joins_projections_
            ? net_.nodes("Split<axis=2>",
                         {project(x, width_, width_ + (2 * key_width)), net_.integers({width_, key_width, key_width})},
                         3)
            : Strings{project(x, width_, width_), project(x, width_, key_width), project(x, width_, key_width)};
    for (std::string& part : parts)
      part = net_.transpose(net_.reshape(part, {batch, tokens, -1, head_size_}), {0, 2, 1, 3});
    return parts;
  }

  std::string rotate(const std::string& x) {
    const std::string turned = net_.node(
        "Concat<axis=3>",
        {net_.node("Neg", {net_.slice(x, 3, head_size_ / 2, head_size_)}), net_.slice(x, 3, 0, head_size_ / 2)});
    const auto scaled = [&](const std::string& y) {
      return net_.node("Mul", {y, net_.weights({tokens_, head_size_})});
    };
    return net_.node("Add", {scaled(x), scaled(turned)});
  }

  /// Adds the past, and repeats each head for the queries that share it.
  std::string with_cache(std::string x) {
    if (is_step())
      net_.output(x = net_.node("Concat<axis=2>", {net_.input({batch_, key_heads_, past_, head_size_}), x}));
    if (key_heads_ == heads_) return x;
    const std::string repeated = net_.node(
        "Expand", {net_.node("Unsqueeze", {x, net_.integers({2})}), net_.integers({1, 1, heads_ / key_heads_, 1, 1})});
    return net_.reshape(repeated, {batch_, heads_, -1, head_size_});
  }

  std::string attend(const std::string& x, std::int64_t batch, std::int64_t tokens) {
    Strings parts = project_heads(x, batch, tokens);
    for (std::size_t at = 0; at < 2 && rotates_; ++at) parts[at] = rotate(parts[at]);
    std::string keys = net_.transpose(with_cache(parts[1]), {0, 1, 3, 2});
    if (scaled_operands_ > 0) parts[0] = net_.node("Mul", {parts[0], net_.scalar(0.3)});
    if (scaled_operands_ > 1) keys = net_.node("Mul", {keys, net_.scalar(0.3)});
    std::string scores = net_.node("MatMul", {parts[0], keys});
    if (scaled_operands_ == 0) scores = net_.node("Div", {scores, net_.scalar(8)});
    if (selects_)
      scores = net_.node("Where", {net_.input({1, 1, tokens, past_ + tokens}, "bool"), scores, net_.scalar(-10'000)});
    if (adds_mask_)
      scores = net_.node(
          "Add", {scores, use_ == TransformerUse::vision
                              ? net_.weights({heads_, tokens, tokens})
                              : net_.input({batch, 1, net_.one_of<std::int64_t>({1, tokens}), past_ + tokens})});
    const std::string mixed = net_.node("MatMul", {net_.node("Softmax<axis=-1>", {scores}), with_cache(parts[2])});
    return project(net_.reshape(net_.transpose(mixed, {0, 2, 1, 3}), {batch, tokens, width_}), width_, width_);
  }

  std::string fused_attention(const std::string& x) {
    const std::int64_t key_width = key_heads_ * head_size_;
    Strings inputs{project(x, width_, width_), project(x, width_, key_width), project(x, width_, key_width)};
    if (!is_step()) return net_.node(fmt::format("com.microsoft.MultiHeadAttention<num_heads={}>", heads_), inputs);
    for (int cache = 0; cache < 2; ++cache) inputs.push_back(net_.input({batch_, key_heads_, past_, head_size_}));
    for (const graph::Shape& length : {graph::Shape(batch_, past_), {past_ + 1}})
      inputs.push_back(net_.node("Cast<to=6>", {net_.integers(length)}));
    const Strings results = net_.nodes(
        fmt::format("com.microsoft.GroupQueryAttention<num_heads={},kv_num_heads={}>", heads_, key_heads_), inputs, 3);
    net_.output(results[1]);
    net_.output(results[2]);
    return results[0];
  }

  std::int64_t choose_tokens() {
    if (use_ == TransformerUse::vision) return (grid_ * grid_) + (window_ == 0 && net_.chance(0.6) ? 1 : 0);
    if (is_step()) return 1;
    const std::int64_t tokens = net_.size_between(4, 1600.0 / static_cast<double>(batch_));
    return net_.chance(0.5) ? 8 * ((tokens + 7) / 8) : tokens;
  }

  // The sizes and the style, which are the same throughout a network.
  ProbeNetwork& net_;
  TransformerUse use_;
  bool fused_;
  const std::int64_t batch_ = use_ == TransformerUse::vision ? 1 : net_.one_of({1, 1, 1, 1, 2, 3, 4, 6, 8, 16});
  const std::int64_t window_ = use_ == TransformerUse::vision ? net_.one_of({0, 0, 0, 7, 8}) : 0;
  const std::int64_t grid_ = window_ > 0 ? window_* net_.one_of({1, 2, 4, 8}) : net_.one_of({7, 8, 12, 14, 14, 16, 24});
  const std::int64_t tokens_ = choose_tokens();
  const std::int64_t past_ = is_step() ? net_.size_between(4, 4000 / std::sqrt(batch_)) : 0;
  const std::int64_t head_size_ = net_.one_of({24, 32, 32, 48, 64, 64, 64, 80, 128});
  const std::int64_t sharing_ = is_step() ? net_.one_of({1, 1, 1, 2, 4}) : 1;
  const std::int64_t key_heads_ =
      std::max<std::int64_t>(1, net_.size_between(batch_* tokens_ > 64 ? 96 : 192, batch_* tokens_ > 600 ? 576 : 1536) /
                                    (head_size_ * sharing_));
  const std::int64_t heads_ = key_heads_ * sharing_;
  const std::int64_t width_ = heads_ * head_size_;
  const std::int64_t inner_ =
      net_.aligned(static_cast<double>(width_) * net_.one_of({1.0, 2.0, 2.7, 3.0, 4.0, 4.0, 4.0}));
  const Norm norm_ = net_.one_of({Norm::layer, Norm::layer, Norm::written_out,
                                  use_ == TransformerUse::vision ? Norm::layer : Norm::root_mean_square});
  const Activation activation_ = net_.one_of({Activation::gelu, Activation::gelu, Activation::gelu, Activation::gelu,
                                              Activation::tanh_gelu, Activation::tanh_gelu, Activation::relu,
                                              Activation::swish, Activation::swish, Activation::quick_gelu});
  const bool normalises_first_ = net_.chance(0.65);
  const bool has_bias_ = net_.chance(0.8);
  const bool flattens_ = net_.precision == ProbePrecision::full && net_.chance(0.2);
  const bool joins_projections_ = net_.chance(0.5);
  const bool rotates_ = use_ != TransformerUse::vision && net_.chance(0.25);
  const bool selects_ = use_ != TransformerUse::vision && net_.chance(0.25);
  const bool adds_mask_ = net_.chance(0.55);
  const int scaled_operands_ = net_.one_of({0, 0, 1, 2});
};

}  // namespace

void write_transformer(ProbeNetwork& net, TransformerUse use, bool fused) {
  TransformerWriter(net, use, fused).write();
}

}  // namespace archcast::measure
