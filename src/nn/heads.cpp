#include "nn/heads.hpp"

namespace archcast {

Head::Head(const Warp& warp, Spread spread) : warp_(warp) {
  const Tensor slopes = to_tensor(warp.from).diff() / to_tensor(warp.to).diff();
  spread_ = register_buffer("spread", to_tensor(std::vector{0.0, spread.low, spread.high}));
  knots_ = register_buffer("knots", to_tensor(warp.to).slice(0, 0, -1).clone());
  bends_ = register_buffer("bends", torch::constant_pad_nd(slopes.diff(), {1, 0}));
}

Tensor Head::express(const Belief& belief) const {
  const Tensor z = belief.mean.unsqueeze(1) + (belief.deviation.unsqueeze(1) * spread_);
  const double slope = (warp_.from[1] - warp_.from[0]) / (warp_.to[1] - warp_.to[0]);
  const Tensor x = warp_.from[0] + (slope * (z - warp_.to[0])) + ((z.unsqueeze(2) - knots_).relu() * bends_).sum(2);
  return (warp_.logarithm ? x.clamp(-80, 80).exp() : x).clamp(std::max(warp_.least, -1e38), std::min(warp_.most, 1e38));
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
  // The factor is the largest part of an export, and only sets the interval's width, for which float32 is enough.
  posterior_.factor = posterior_.factor.to(torch::kFloat32);
  const auto keep = [&](const char* name, Tensor& tensor) { tensor = register_buffer(name, tensor.contiguous()); };
  keep("columns", basis_.columns);
  keep("centre", basis_.centre);
  keep("linear_scale", basis_.linear_scale);
  keep("kernel_scale", basis_.kernel_scale);
  keep("inducing", basis_.inducing);
  keep("whiten", basis_.whiten);
  keep("mean", posterior_.mean);
  keep("factor", posterior_.factor);
}

Belief BayesianHead::believe(const Tensor& features) const {
  const auto [functions, left_out] = basis_.expand(features);
  return posterior_.believe(functions, left_out);
}

}  // namespace archcast
