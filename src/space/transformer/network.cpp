#include "space/transformer/network.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "core/error.hpp"

namespace archcast::space {
namespace {

using Family = TransformerDesign::Family;
using Head = TransformerDesign::Head;
using graph::Shape;

class TransformerNetwork {
 public:
  TransformerNetwork(const TransformerDesign& design, graph::OperatorWriter& net) : design_(design), net_(net) {}

  void write() {
    int x = design_.family == Family::vision ? embed_patches() : embed_tokens();
    tokens_ = net_.shape(x)[1];
    mask_ = make_mask();
    if (design_.rotary) make_rotations();
    const bool normalises_first = design_.family != Family::encoder;
    const auto residual = [&](const auto& branch) {
      x = net_.add("Add", {x, branch(normalises_first ? normalise(x) : x)});
      if (!normalises_first) x = normalise(x);
    };
    for (const TransformerDesign::Layer& layer : design_.layers) {
      residual([&](int y) { return attend(y, layer.heads); });
      residual([&](int y) { return feed_forward(y, layer.mlp_width); });
    }
    write_head(normalises_first ? normalise(x) : x);
    for (std::size_t at = 0; at < cache_.size(); ++at) net_.output(cache_name("present", at), cache_[at]);
  }

 private:
  static std::string cache_name(const char* stem, std::size_t at) {
    return fmt::format("{}_{}_{}", stem, at / 2, at % 2 == 0 ? "key" : "value");
  }

  int with_scalar(const char* type, int x, double value) { return net_.add(type, {x, net_.scalar(value)}); }

  int linear(int x, std::int64_t width, bool bias) {
    return multiply(x, net_.weights({net_.shape(x).back(), width}), bias);
  }
  int multiply(int x, int matrix, bool bias) {
    Shape shape = net_.shape(x);
    shape.back() = net_.shape(matrix).back();
    const int product = net_.add("MatMul", {x, matrix}, shape);
    return bias ? net_.add("Add", {product, net_.weights({shape.back()})}) : product;
  }

  int normalise(int x) {
    const std::int64_t width = design_.embed_dim;
    if (!design_.rms_norm) return net_.add("LayerNormalization", {x, net_.weights({width}), net_.weights({width})});
    Shape reduced = net_.shape(x);
    reduced.back() = 1;
    const int squares = net_.add("ReduceMean", {with_scalar("Pow", x, 2)}, reduced, "axes=[-1]");
    const int scale = net_.add("Div", {net_.scalar(1), net_.add("Sqrt", {with_scalar("Add", squares, 1e-5)})}, reduced);
    return net_.add("Mul", {net_.add("Mul", {x, scale}), net_.weights({width})});
  }

  int gelu(int x) {
    const int curve = with_scalar("Add", net_.add("Erf", {with_scalar("Div", x, std::numbers::sqrt2)}), 1);
    return with_scalar("Mul", net_.add("Mul", {x, curve}), 0.5);
  }

  int feed_forward(int x, std::int64_t width) {
    const int wide = linear(x, width, design_.bias);
    if (!design_.gated) return linear(gelu(wide), design_.embed_dim, design_.bias);
    const int gate = net_.add("Mul", {wide, net_.add("Sigmoid", {wide})});
    return linear(net_.add("Mul", {gate, linear(x, width, design_.bias)}), design_.embed_dim, design_.bias);
  }

  int embed_tokens() {
    const Shape ids{design_.batch, design_.tokens};
    const auto look_up = [&](int table, const char* input) {
      return net_.add("Gather", {table, net_.input(input, ids, graph::DataType::int64)},
                      {design_.batch, design_.tokens, design_.embed_dim});
    };
    embedding_ = net_.weights({design_.vocabulary, design_.embed_dim});
    int x = look_up(embedding_, "input_ids");
    if (design_.token_types > 0)
      x = net_.add("Add", {x, look_up(net_.weights({design_.token_types, design_.embed_dim}), "token_type_ids")});
    if (!design_.rotary) {
      const int table = net_.weights({design_.context, design_.embed_dim});
      // A call that goes beyond the context costs the same as one that ends with it.
      const std::int64_t end = std::min(design_.past_tokens + design_.tokens, design_.context);
      x = net_.add("Add", {x, net_.slice(table, 0, end - design_.tokens, end)});
    }
    return design_.family == Family::encoder ? normalise(x) : x;
  }

  int embed_patches() {
    const std::int64_t width = design_.embed_dim;
    const std::int64_t across = design_.image_size / design_.patch_size;
    const int image = net_.input("pixel_values", {design_.batch, 3, design_.image_size, design_.image_size});
    const int patches =
        net_.reshape(net_.convolve_patches(image, width, design_.patch_size), {design_.batch, width, across * across});
    const Shape firsts{design_.batch, 1, width};
    const int class_token = net_.add("Expand", {net_.weights({1, 1, width}), net_.integers(firsts)}, firsts);
    const int x = net_.concat(class_token, net_.transpose(patches, {0, 2, 1}), 1);
    return design_.rotary ? x : net_.add("Add", {x, net_.weights({1, 1 + (across * across), width})});
  }

  /// What is added to the scores of attention, if anything is.
  std::optional<int> make_mask() {
    constexpr double hidden = -1e4;
    if (design_.family == Family::encoder) {
      const int given = net_.input("attention_mask", {design_.batch, tokens_}, graph::DataType::int64);
      const Shape shape{design_.batch, 1, 1, tokens_};
      const int kept = net_.reshape(net_.add("Cast", {given}, {}, "to=1"), shape);
      return with_scalar("Mul", net_.add("Sub", {net_.scalar(1), kept}, shape), hidden);
    }
    if (design_.family == Family::vision || tokens_ == 1) return std::nullopt;
    const std::int64_t all = design_.past_tokens + tokens_;
    const int ahead = net_.add("Sub", {net_.range(0, all), positions()}, {tokens_, all});
    return with_scalar("Mul", net_.add("Relu", {ahead}), hidden);
  }

  /// [tokens, 1]
  int positions() { return net_.reshape(net_.range(design_.past_tokens, design_.past_tokens + tokens_), {tokens_, 1}); }

  void make_rotations() {
    const std::int64_t half = design_.head_size / 2;
    const int exponents = with_scalar("Div", net_.range(0, half), -static_cast<double>(half));
    const int rates = net_.add("Pow", {net_.scalar(10'000), exponents}, {half});
    const int angles = net_.add("Mul", {positions(), rates}, {tokens_, half});
    const int both = net_.concat(angles, angles, 1);
    cosines_ = net_.add("Cos", {both});
    sines_ = net_.add("Sin", {both});
  }

  int rotate(int x) {
    if (!design_.rotary) return x;
    const std::int64_t half = design_.head_size / 2;
    const int second = net_.add("Neg", {net_.slice(x, 3, half, 2 * half)});
    const int turned = net_.concat(second, net_.slice(x, 3, 0, half), 3);
    return net_.add("Add", {net_.add("Mul", {x, cosines_}), net_.add("Mul", {turned, sines_})});
  }

  /// [batch, heads, tokens, head size]
  int project_heads(int x, std::int64_t heads) {
    const int joined = linear(x, heads * design_.head_size, design_.bias);
    return net_.transpose(net_.reshape(joined, {design_.batch, tokens_, heads, design_.head_size}), {0, 2, 1, 3});
  }

  /// Adds the past, and repeats each head for the queries that share it.
  int with_cache(int x, std::int64_t heads) {
    const std::int64_t own = net_.shape(x)[1];
    if (design_.past_tokens > 0) {
      const Shape past{design_.batch, own, design_.past_tokens, design_.head_size};
      x = net_.concat(net_.input(cache_name("past", cache_.size()), past), x, 2);
    }
    if (design_.family == Family::decoder) cache_.push_back(x);
    if (own == heads) return x;
    const std::int64_t all = net_.shape(x)[2];
    const Shape repeated{design_.batch, own, heads / own, all, design_.head_size};
    const int single = net_.reshape(x, {design_.batch, own, 1, all, design_.head_size});
    return net_.reshape(net_.add("Expand", {single, net_.integers(repeated)}, repeated),
                        {design_.batch, heads, all, design_.head_size});
  }

  int attend(int x, std::int64_t heads) {
    const std::int64_t kv_heads = design_.kv_heads_of(heads);
    const int queries = rotate(project_heads(x, heads));
    const int keys = net_.transpose(with_cache(rotate(project_heads(x, kv_heads)), heads), {0, 1, 3, 2});
    const int values = with_cache(project_heads(x, kv_heads), heads);
    int scores = net_.add("MatMul", {queries, keys}, {design_.batch, heads, tokens_, net_.shape(keys).back()});
    scores = with_scalar("Div", scores, std::sqrt(design_.head_size));
    if (mask_) scores = net_.add("Add", {scores, *mask_});
    const int mixed = net_.add("MatMul", {net_.add("Softmax", {scores}), values}, net_.shape(queries));
    const int joined =
        net_.reshape(net_.transpose(mixed, {0, 2, 1, 3}), {design_.batch, tokens_, heads * design_.head_size});
    return linear(joined, design_.embed_dim, design_.bias);
  }

  int score_tokens(int x) {
    const bool as_in_bert = design_.family == Family::encoder;
    if (as_in_bert) x = normalise(gelu(linear(x, design_.embed_dim, true)));
    return design_.tied ? multiply(x, net_.transpose(embedding_, {1, 0}), as_in_bert)
                        : linear(x, design_.vocabulary, as_in_bert);
  }

  void write_head(int x) {
    if (design_.head == Head::tokens) return net_.output("logits", score_tokens(x));
    if (design_.head != Head::classes) net_.output("last_hidden_state", x);
    if (design_.head == Head::none) return;
    // A decoder's last token has seen all the others.
    const bool is_decoder = design_.family == Family::decoder;
    const std::int64_t token = is_decoder ? tokens_ - 1 : 0;
    x = net_.reshape(net_.slice(x, 1, token, token + 1), {design_.batch, design_.embed_dim});
    if (design_.head == Head::pooler || design_.family == Family::encoder)
      x = net_.add("Tanh", {linear(x, design_.embed_dim, true)});
    if (design_.head == Head::pooler) return net_.output("pooler_output", x);
    net_.output("logits", linear(x, design_.classes, !is_decoder));
  }

  const TransformerDesign& design_;
  graph::OperatorWriter& net_;
  std::int64_t tokens_ = 0;
  int embedding_ = 0, cosines_ = 0, sines_ = 0;
  std::optional<int> mask_;
  std::vector<int> cache_;  ///< Each layer's keys, and then its values.
};

}  // namespace

void TransformerDesign::check() const {
  for (const Layer& layer : layers) {
    if (layer.heads % kv_heads_of(layer.heads) != 0)
      fail("{} heads cannot share {} kv_heads evenly", layer.heads, kv_heads);
  }
  if (family != Family::vision && !rotary && tokens > context)
    fail("{} tokens are more than the context of {} learned positions; raise `context`", tokens, context);
}

double TransformerDesign::kv_cache_bytes() const {
  double heads = 0;
  for (const Layer& layer : layers) heads += static_cast<double>(kv_heads_of(layer.heads));
  const double of_one_head = 2.0 * sizeof(float) * static_cast<double>(batch * (past_tokens + tokens) * head_size);
  return family == Family::decoder ? heads * of_one_head : 0;
}

void write_transformer(const TransformerDesign& design, graph::OperatorWriter& net) {
  design.check();
  TransformerNetwork(design, net).write();
}

}  // namespace archcast::space
