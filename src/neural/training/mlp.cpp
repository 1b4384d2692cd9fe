#include "neural/training/mlp.hpp"

#include <ATen/CPUGeneratorImpl.h>

#include "neural/compute.hpp"
#include "neural/kernels/fast_ops.hpp"

namespace archcast::neural {

std::vector<double> fit_and_run_mlp(const eval::Regression& data, const Runner& runner) {
  const ComputeScope scope({.device = "cpu", .threads = 1});
  const at::Generator generator = at::detail::createCPUGenerator(data.seed);
  const auto columns = static_cast<std::int64_t>(data.columns);
  const std::array<std::int64_t, 6> widths{columns, 100, 400, 200, 100, 1};
  std::vector<Tensor> parameters;
  std::vector<Tensor> first_moments;
  std::vector<Tensor> second_moments;
  for (std::size_t layer = 1; layer < widths.size(); ++layer) {
    const double bound = std::sqrt(6.0 / (widths[layer - 1] + widths[layer]));
    for (const Tensor& empty : {torch::empty({widths[layer], widths[layer - 1]}), torch::empty({widths[layer]})}) {
      parameters.push_back(empty.uniform_(-bound, bound, generator).requires_grad_());
      first_moments.push_back(torch::zeros_like(empty));
      second_moments.push_back(torch::zeros_like(empty));
    }
  }
  const auto forward = [&](Tensor x) {
    for (std::size_t at = 0; at < parameters.size(); at += 2)
      x = linear(at == 0 ? x : x.relu(), parameters[at], parameters[at + 1]);
    return x.squeeze(1);
  };

  const Tensor inputs = to_tensor(data.inputs, {-1, columns}).to(torch::kFloat32);
  const Tensor labels = to_tensor(data.targets);
  const Tensor scale = labels.std(false).clamp_min(1e-30);
  const Tensor targets = ((labels - labels.mean()) / scale).to(torch::kFloat32);
  // A falling rate gets further in these steps than a constant one does in many times as many.
  const std::int64_t batch = std::min<std::int64_t>(inputs.size(0), 128);
  const std::int64_t steps = std::min<std::int64_t>(300 + (inputs.size(0) / 2), 4000);
  for (std::int64_t step = 1; step <= steps; ++step) {
    runner.throw_if_cancelled();
    const Tensor rows = batch == inputs.size(0) ? torch::arange(batch)
                                                : torch::randint(inputs.size(0), {batch}, generator, torch::kInt64);
    const Tensor loss = torch::mse_loss(forward(inputs.index_select(0, rows)), targets.index_select(0, rows));
    const auto gradients = torch::autograd::grad({loss}, parameters);
    const torch::NoGradGuard no_grad;
    const double rate = 0.003 * std::min(step / 20.0, 1.01 - (1.0 * step / steps));
    torch::_fused_adamw_(parameters, gradients, first_moments, second_moments, {},
                         std::vector(parameters.size(), torch::full({}, 1.0 * step, torch::kFloat32)), rate, 0.9, 0.999,
                         0.1, 1e-8, false, false);
  }
  const torch::NoGradGuard no_grad;
  return to_vector((forward(to_tensor(data.queries, {-1, columns}).to(torch::kFloat32)).to(torch::kFloat64) * scale) +
                   labels.mean());
}

}  // namespace archcast::neural
