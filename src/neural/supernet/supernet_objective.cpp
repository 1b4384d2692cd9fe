#include "neural/supernet/supernet_objective.hpp"

namespace archcast::neural {
namespace {

constexpr std::int64_t draws_per_image = 4;
constexpr double label_smoothing = 0.1;

/// A random crop of 70% to 100% of each side, shifted by up to a tenth more than fits, and flipped half the time.
/// `uniform` is [images, draws_per_image].
Tensor augment(const Tensor& squares, const Tensor& uniform) {
  const Tensor x = squares.to(torch::kFloat32);
  const auto draws = uniform.unbind(1);
  const Tensor scale = 0.7 + (0.3 * draws[0]);
  const Tensor flip = torch::where(draws[1] < 0.5, -scale, scale);
  const auto shift = [&](const Tensor& draw) { return ((2 * draw) - 1) * (1.1 - scale); };
  const Tensor zero = torch::zeros_like(scale);
  const Tensor maps = torch::stack({flip, zero, shift(draws[2]), zero, scale, shift(draws[3])}, 1).view({-1, 2, 3});
  constexpr int bilinear = 0;
  constexpr int reflection = 2;
  return torch::grid_sampler(x, torch::affine_grid_generator(maps, x.sizes(), false), bilinear, reflection, false);
}

/// In batches of nearly equal size, as ImageSet::batches() makes them.
std::vector<Tensor> in_batches(const Tensor& positions, int resolution) {
  const std::int64_t most = ImageSet::batch_size(resolution);
  return positions.tensor_split((positions.size(0) + most - 1) / most);
}

}  // namespace

SupernetObjective::SupernetObjective(const SupernetFile& supernet, const ImageFiles& images, Split split,
                                     const SupernetTraining& options, Ranks ranks)
    : network_(*supernet.network),
      device_(network_.state().front().second.device()),
      resolutions_(supernet.resolutions),
      images_(images),
      split_(std::move(split)),
      options_(options),
      ranks_(std::move(ranks)) {}

Tensor SupernetObjective::own_part(const Tensor& rows) const {
  return rows.tensor_split(static_cast<std::int64_t>(ranks_.count()))[ranks_.shard().index];
}

SupernetObjective::Reading SupernetObjective::start_reading(const Tensor& indices) const {
  return {indices, images_.read(split_.train.index_select(0, own_part(indices)))};
}

void SupernetObjective::read_ahead(const Tensor& indices) { readings_.push_back(start_reading(indices)); }

ImageSet SupernetObjective::take_batch(const Tensor& indices) {
  if (readings_.empty() || !readings_.front().indices.equal(indices)) readings_.push_front(start_reading(indices));
  const ImageSet batch = readings_.front().images.get();
  readings_.pop_front();
  return batch.to(device_);
}

Tensor SupernetObjective::logits(const space::Choices& choices, const Tensor& images) const {
  return network_.forward(network_.space().at_resolution(choices, static_cast<int>(images.size(2))), images,
                          options_.freeze_norms);
}

Tensor SupernetObjective::loss(const Tensor& indices) {
  Rng rng(at::globalContext().defaultGenerator(device_).current_seed());
  const ImageSet batch = take_batch(indices);
  // Each rank draws for the whole batch, so that an image's crop does not depend on the number of ranks.
  const Tensor draws = own_part(torch::rand({draws_per_image, indices.size(0)}, device_).t());
  const Tensor images = network_input(augment(batch.squares, draws), rng.pick(resolutions_));

  const Tensor teacher = logits(network_.space().shape().largest, images);
  const std::int64_t classes = teacher.size(1);
  const Tensor truth = ((1 - label_smoothing) * (batch.labels.unsqueeze(1) == torch::arange(classes, device_))) +
                       (label_smoothing / classes);
  const Tensor target = torch::lerp(truth, teacher.detach().softmax(1), options_.distillation);
  Tensor sum = torch::cross_entropy_loss(teacher, truth);
  for (int subnet = 0; subnet < options_.subnets; ++subnet)
    sum = sum + torch::cross_entropy_loss(logits(network_.space().sample(rng).choices, images), target);
  // With this weight, the sum of all ranks' losses is the mean over the batch.
  const double share = 1.0 * batch.size() / indices.size(0);
  return sum * share / (1 + options_.subnets);
}

double SupernetObjective::validation_loss() {
  Rng rng(0);
  std::vector<Tensor> batches;
  std::deque<std::pair<space::Choices, int>> subnets;
  const auto all = split_.valid.tensor_split(1 + (split_.valid.size(0) / 100));
  for (std::size_t at = 0; at < all.size(); ++at) {
    const space::Choices choices = network_.space().sample(rng).choices;
    const int resolution = rng.pick(resolutions_);
    if (at % ranks_.count() != ranks_.shard().index) continue;
    batches.push_back(all[at]);
    subnets.emplace_back(choices, resolution);
  }

  double sum = 0;
  images_.for_each(batches, [&](const ImageSet& on_host) {
    const ImageSet batch = on_host.to(device_);
    const auto [choices, resolution] = subnets.front();
    subnets.pop_front();
    const Tensor predicted = logits(choices, network_input(batch.squares, resolution));
    sum += torch::cross_entropy_loss(predicted, batch.labels).item<double>() * batch.size();
  });
  return ranks_.all_reduce_sum(to_tensor(std::vector{sum})).item<double>() / split_.valid.size(0);
}

void SupernetObjective::calibrate(const space::Choices& choices, int resolution) {
  constexpr std::int64_t enough = 1000;
  const ImageSet first = images_.read(split_.train.slice(0, 0, enough)).get().to(device_);
  network_.calibrate(network_.space().at_resolution(choices, resolution), first.batches(resolution));
}

double SupernetObjective::accuracy(const space::Choices& choices, int resolution) {
  const torch::NoGradGuard no_grad;
  calibrate(choices, resolution);
  const RunnableNetwork subnet = network_.subnet(network_.space().at_resolution(choices, resolution));
  double right = 0;
  images_.for_each(in_batches(split_.valid, resolution), [&](const ImageSet& on_host) {
    const ImageSet batch = on_host.to(device_);
    const Tensor guesses = subnet.forward_quickly(network_input(batch.squares, resolution)).argmax(1);
    right += guesses.eq(batch.labels).sum().item<double>();
  });
  return 100 * right / split_.valid.size(0);
}

}  // namespace archcast::neural
