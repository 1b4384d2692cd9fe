#include "neural/predictor/task_batches.hpp"

namespace archcast::neural {

TaskBatches::TaskBatches(TaskEncoder encoder, const data::ClassFeatures& features,
                         const std::vector<data::Members>& tasks, std::size_t train_tasks, torch::Device device)
    : encoder_(std::move(encoder)),
      offsets_(features.offsets),
      images_(TaskEncoderImpl::unit(to_tensor(features.values, {-1, features.extractor.width}).to(device))) {
  const torch::NoGradGuard no_grad;
  const Tensor offsets = to_tensor(std::vector<std::int64_t>(offsets_.begin(), offsets_.end())).to(device);
  firsts_ = offsets.slice(0, 0, -1);
  counts_ = offsets.diff();

  const auto [fewest, most] = std::ranges::minmax(tasks, {}, &data::Members::size);
  std::vector<std::int64_t> members;
  std::vector<float> present;
  for (const data::Members& task : tasks) {
    tasks_.push_back(to_tensor(task).to(device, torch::kInt64));
    for (std::size_t slot = 0; slot < most.size(); ++slot) {
      members.push_back(task[slot < task.size() ? slot : 0]);
      present.push_back(slot < task.size() ? 1 : 0);
    }
  }
  members_ = to_tensor(members, {-1, std::ssize(most)}).to(device);
  if (fewest.size() != most.size()) present_ = to_tensor(present, members_.sizes()).to(device);

  std::vector<Tensor> rows;
  rows.reserve(features.size());
  for (std::size_t index = 0; index < features.size(); ++index)
    rows.push_back(TaskEncoderImpl::class_means(images_of(index)));
  const Tensor means = torch::cat(rows);
  encoder_->fit_scaling(means.index_select(0, std::get<0>(torch::_unique(members_.slice(0, 0, train_tasks)))));
  rows.clear();
  for (const Tensor& task : tasks_)
    rows.push_back(encoder_->summarise(means.index_select(0, task)).slice(1, 0, TaskEncoderImpl::statistics));
  statistics_ = torch::cat(rows);
}

Tensor TaskBatches::images_of(std::size_t index) const {
  return images_.slice(0, offsets_[index], offsets_[index + 1]).unsqueeze(0);
}

Tensor TaskBatches::encode_samples(const Tensor& classes, int samples) {
  const Tensor counts = counts_.index_select(0, classes).unsqueeze(1);
  const Tensor draws = torch::randint(1 << 30, {classes.size(0), samples}, classes.options()).remainder(counts);
  const Tensor picked = (firsts_.index_select(0, classes).unsqueeze(1) + draws).flatten();
  // Gathering narrow rows is cheaper than wide ones, unless it means projecting many images that were not drawn.
  const Tensor projected = images_.size(0) <= picked.size(0) ? encoder_->project(images_).index_select(0, picked)
                                                             : encoder_->project(images_, picked);
  return encoder_->within(projected.unflatten(0, {-1, samples}));
}

Tensor TaskBatches::sample(const Tensor& tasks, int samples) {
  // Finding what is distinct would make a GPU wait for the host, so there every class is encoded.
  const bool host = tasks.device().is_cpu();
  Tensor distinct = tasks;
  Tensor row_task;
  if (host) std::tie(distinct, row_task) = torch::_unique(tasks, true, true);
  Tensor members = members_.index_select(0, distinct);
  Tensor present = present_.defined() ? present_.index_select(0, distinct) : Tensor();
  Tensor classes = torch::arange(counts_.size(0), tasks.options());
  if (host && present.defined()) {
    const auto widest = present.sum(1).max().item<std::int64_t>();
    members = members.slice(1, 0, widest);
    present = present.slice(1, 0, widest);
  }
  if (host) std::tie(classes, members) = torch::_unique(members, true, true);

  const Tensor codes =
      encode_samples(classes, samples).index_select(0, members.flatten()).unflatten(0, members.sizes());
  const Tensor learned = encoder_->across(codes, present);
  return torch::cat({host ? learned.index_select(0, row_task) : learned, statistics_.index_select(0, tasks)}, 1);
}

Tensor TaskBatches::class_codes() {
  std::vector<Tensor> rows;
  for (std::size_t index = 0; index + 1 < offsets_.size(); ++index)
    rows.push_back(encoder_->encode_classes(images_of(index)));
  return torch::cat(rows);
}

Tensor TaskBatches::task_codes(const Tensor& class_codes) {
  std::vector<Tensor> rows;
  rows.reserve(tasks_.size());
  for (const Tensor& task : tasks_) rows.push_back(encoder_->encode_task(class_codes.index_select(0, task)));
  return torch::cat(rows);
}

}  // namespace archcast::neural
