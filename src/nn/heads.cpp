#include "nn/heads.hpp"

namespace archcast {
namespace {

template <typename T>
lanes::Ragged<T> ragged(const Tensor& matrix) {
  lanes::Ragged<T> result{to_vector<T>(matrix), matrix.size(1), std::vector(matrix.size(0), matrix.size(1))};
  for (std::size_t row = 0; row < result.lengths.size(); ++row) {
    for (auto& length = result.lengths[row]; length > 0 && result.values[(row * result.inputs) + length - 1] == 0;)
      --length;
  }
  return result;
}

}  // namespace

Head::Head(const Warp& warp, Spread spread) : logarithm_(warp.logarithm) {
  const Tensor slopes = to_tensor(warp.from).diff() / to_tensor(warp.to).diff();
  spread_ = register_buffer("spread", to_tensor(std::vector{0.0, spread.low, spread.high}));
  const auto slope = slopes[0].item<double>();
  scaling_ = register_buffer("scaling",
                             to_tensor(std::vector{warp.from[0] - (slope * warp.to[0]), slope, logarithm_ ? 1.0 : 0.0,
                                                   std::max(warp.least, -1e38), std::min(warp.most, 1e38)}));
  knots_ = register_buffer("knots", to_tensor(warp.to).slice(0, 0, -1).clone());
  bends_ = register_buffer("bends", torch::constant_pad_nd(slopes.diff(), {1, 0}));
}

Tensor Head::express(const Belief& belief) const {
  const Tensor z = belief.mean.unsqueeze(1) + (belief.deviation.unsqueeze(1) * spread_);
  const Tensor x = scaling_[0] + (scaling_[1] * z) + ((z.unsqueeze(2) - knots_).relu() * bends_).sum(2);
  return torch::minimum(torch::maximum(logarithm_ ? x.clamp(-80, 80).exp() : x, scaling_[3]), scaling_[4]);
}

PlainHead::PlainHead(const Warp& warp, Spread spread, Line line) : Head(warp, spread), line_(line) {
  register_buffer("line", to_tensor(std::vector{1.0 * line.column, line.slope, line.intercept, line.deviation}));
}

Belief PlainHead::believe(const Tensor& features) const {
  const Tensor mean = (features.select(1, line_.column).to(torch::kFloat64) * line_.slope) + line_.intercept;
  return {mean, torch::ones_like(mean) * line_.deviation};
}

Tensor matern(const Tensor& a, const Tensor& b) {
  const Tensor squares = torch::addmm(a.square().sum(1, true) + b.square().sum(1), a, b.t(), 3, -6);
  const Tensor distance = squares.clamp_min(1e-12).sqrt();
  return (1 + distance) * (-distance).exp();
}

void Basis::set_inducing(const Tensor& points) {
  inducing = points;
  const Tensor identity = torch::eye(points.size(0), points.options());
  whiten = torch::linalg_solve_triangular(torch::linalg_cholesky(matern(points, points) + (1e-7 * identity)), identity,
                                          false)
               .t();
}

std::pair<Tensor, Tensor> Basis::expand(const Tensor& features) const {
  const Tensor x = features.index_select(1, columns).to(torch::kFloat64) - centre;
  const Tensor smooth = matern(x.slice(1, 0, kernel_scale.size(0)) * kernel_scale, inducing).matmul(whiten);
  const Tensor functions = torch::cat({x * linear_scale, smooth * std::sqrt(variance)}, 1);
  return {torch::constant_pad_nd(functions, {0, 1}, 1), variance * (1 - smooth.square().sum(1)).clamp_min(0)};
}

Belief Posterior::believe(const Tensor& functions, const Tensor& left_out) const {
  const Tensor unsure = functions.to(factor.scalar_type()).matmul(factor).square().sum(1);
  return {functions.mv(mean), (left_out + unsure + noise).sqrt()};
}

BayesianHead::BayesianHead(const Warp& warp, Spread spread, Basis basis, Posterior posterior)
    : Head(warp, spread), basis_(std::move(basis)), posterior_(std::move(posterior)) {
  const auto keep = [&](const char* name, Tensor& tensor) { tensor = register_buffer(name, tensor.contiguous()); };
  keep("columns", basis_.columns);
  keep("centre", basis_.centre);
  keep("linear_scale", basis_.linear_scale);
  keep("kernel_scale", basis_.kernel_scale);
  keep("inducing", basis_.inducing);
  keep("whiten", basis_.whiten);
  keep("mean", posterior_.mean);
  register_buffer("variances", to_tensor(std::vector{basis_.variance, posterior_.noise}));
  // The factor is the largest part of an export. It is triangular, and only sets the interval's width, for which
  // float32 is enough.
  for (const Tensor& block : std::exchange(posterior_.factor, {}).to(torch::kFloat32).chunk(12, 1)) {
    const std::int64_t rows = std::max<std::int64_t>(1, std::ranges::max(ragged<float>(block.t()).lengths));
    factor_.push_back(register_buffer(fmt::format("factor{}", factor_.size()),
                                      block.slice(0, 0, rows).clone(torch::MemoryFormat::Contiguous)));
  }
}

Belief BayesianHead::believe(const Tensor& features) const {
  const auto [functions, left_out] = basis_.expand(features);
  const Tensor narrow = functions.to(torch::kFloat32);
  Tensor variance = left_out + posterior_.noise;
  for (const Tensor& block : factor_)
    variance = variance + narrow.slice(1, 0, block.size(0)).matmul(block).square().sum(1);
  return {functions.mv(posterior_.mean), variance.sqrt()};
}

std::optional<lanes::Process> BayesianHead::unpack(const torch::jit::Module& exported) {
  if (!exported.hasattr("variances")) return std::nullopt;
  const auto tensor = [&](const std::string& name) { return exported.attr(name).toTensor(); };
  std::vector<Tensor> blocks;
  for (std::string name; exported.hasattr(name = fmt::format("factor{}", blocks.size()));)
    blocks.push_back(torch::constant_pad_nd(tensor(name).t(), {0, tensor("mean").size(0) - tensor(name).size(0)}));
  const auto variances = to_vector(tensor("variances"));
  return lanes::Process{to_vector<std::int64_t>(tensor("columns")),
                        to_vector(tensor("centre")),
                        to_vector(tensor("linear_scale")),
                        to_vector(tensor("kernel_scale")),
                        to_vector(tensor("mean")),
                        to_vector(tensor("inducing").square().sum(1)),
                        ragged<double>(tensor("inducing")),
                        ragged<double>(tensor("whiten").t()),
                        ragged<float>(torch::cat(blocks)),
                        variances[0],
                        variances[1]};
}

}  // namespace archcast
