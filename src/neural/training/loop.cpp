#include "neural/training/loop.hpp"

#include <numbers>

#include "core/error.hpp"
#include "core/random.hpp"
#include "neural/compute.hpp"
#include "neural/kernels/work_sharing.hpp"

namespace archcast::neural {
namespace {

enum Stream : std::uint8_t { shuffling, stepping, validating };
/// The positions in a trainer's schedule.
enum ScheduleSlot : std::uint8_t { rate_slot, step_slot, average_share_slot, schedule_slots };

}  // namespace

Trainer::Trainer(Objective& objective, const model::LoopOptions& options, const model::TrainingRun& run, Ranks ranks)
    : objective_(objective),
      options_(options),
      run_(run),
      ranks_(std::move(ranks)),
      parameters_(objective.model().parameters()),
      layout_(parameters_),
      state_(Checkpoint::start(layout_.flatten(parameters_), layout_.in_use())),
      batch_(torch::empty(
          {std::min<std::int64_t>(options.batch, objective.size())},
          torch::dtype(torch::kInt64).device(objective.streams() ? torch::kCPU : state_.weights.device()))),
      schedule_(state_.weights.new_empty({schedule_slots})),
      update_(
          "the training step", [this] { update(); },
          objective.repeats_itself() ? Replay::capture_for(state_.weights.device()) : nullptr, run.runner) {
  for (std::size_t at = 0; at < parameters_.size(); ++at) {
    const Tensor& parameter = parameters_[at];
    parameter.set_data(state_.weights.narrow(0, layout_.offset(at), parameter.numel()).view(parameter.sizes()));
  }
  objective.model().train();
}

double Trainer::learning_rate() const {
  const double rise = std::min(1.0, (state_.step + 1.0) / (options_.warmup + 1));
  const double fall = 0.51 + (0.49 * std::cos(std::numbers::pi * state_.step / options_.steps));
  return options_.learning_rate * rise * (options_.schedule == model::Schedule::cosine ? fall : 1);
}

Tensor Trainer::batch_at(int step) {
  const std::int64_t batch = batch_.size(0);
  const std::int64_t batches = objective_.size() / batch;
  if (const std::int64_t epoch = step / batches; epoch != epoch_) {
    seed_device(batch_.device(), mix_seed(mix_seed(run_.seed, shuffling), epoch));
    order_ = torch::randperm(objective_.size(), batch_.options());
    epoch_ = epoch;
  }
  return order_.narrow(0, step % batches * batch, batch);
}

void Trainer::step() {
  const SerialOperators serial(objective_.has_small_operators());
  batch_.copy_(batch_at(state_.step));
  if (objective_.streams()) objective_.read_ahead(batch_at(state_.step + 1));
  seed_device(state_.weights.device(), mix_seed(mix_seed(run_.seed, stepping), state_.step));
  // A number that is filled in travels as a kernel's argument, so nothing is copied from the host.
  schedule_[rate_slot].fill_(learning_rate());
  const double step = ++state_.step;
  schedule_[step_slot].fill_(step);
  // The average forgets quickly at first, so that the initial weights do not linger in it.
  schedule_[average_share_slot].fill_(1 - std::min(options_.ema, step / (step + 9)));
  update_();
}

void Trainer::update() {
  const Tensor loss = objective_.loss(batch_);
  auto gradients = torch::autograd::grad({loss}, parameters_, {}, false, false, true);

  const torch::NoGradGuard no_grad;
  for (std::size_t index = 0; index < gradients.size(); ++index) {
    if (!gradients[index].defined()) gradients[index] = torch::zeros_like(parameters_[index]);
  }
  const Tensor gradient = ranks_.all_reduce_sum(layout_.flatten(gradients));
  if (options_.clip > 0) gradient.mul_((options_.clip / (gradient.norm() + 1e-6)).clamp_max(1));
  torch::_fused_adamw_({state_.weights}, {gradient}, {state_.first_moment}, {state_.second_moment}, {},
                       {schedule_[step_slot]}, schedule_[rate_slot], 0.9, 0.99, options_.weight_decay, 1e-8, false,
                       false);
  state_.average.lerp_(state_.weights, schedule_[average_share_slot]);
  state_.loss_sum += ranks_.all_reduce_sum(loss.detach());
}

std::size_t Trainer::checks_since_best() const {
  if (state_.log.empty() || std::isnan(state_.log.back().valid_loss)) return 0;
  return state_.log.end() - std::ranges::min_element(state_.log, {}, &model::LogEntry::valid_loss) - 1;
}

void Trainer::check(const Path& checkpoint) {
  const SerialOperators serial(objective_.has_small_operators());
  const torch::NoGradGuard no_grad;
  const int last = state_.log.empty() ? 0 : state_.log.back().step;
  const double loss = state_.loss_sum.item<double>() / (state_.step - last);
  constexpr double hopeless = 1e4;  // labels are standardised, so an untrained model's loss is near 1
  if (!(loss < hopeless) || !state_.weights.isfinite().all().item<bool>()) {
    const std::string resuming = checkpoint.empty() ? ""
                                                    : fmt::format(" and add {}, since {} keeps the last good state",
                                                                  option_name("resume"), checkpoint.string());
    fail("the loss diverged to {:.3g} by step {}; lower the learning_rate{}", loss, state_.step, resuming);
  }
  const Tensor current = state_.weights.clone();
  state_.weights.copy_(state_.average);
  objective_.model().eval();
  seed_device(state_.weights.device(), mix_seed(run_.seed, validating));
  state_.log.push_back({state_.step, learning_rate(), loss, objective_.validation_loss()});
  objective_.model().train();
  state_.weights.copy_(current);
  if (checks_since_best() == 0) state_.best.copy_(state_.average);
  state_.loss_sum.zero_();
}

void Trainer::train(const std::string& stage) {
  const Path checkpoint = run_.journal.checkpoint(stage);
  if (std::filesystem::exists(checkpoint)) {
    state_.load(checkpoint);
    run_.runner.note("resuming the {} at step {}", stage, state_.step);
  }
  state_.broadcast(ranks_);
  const auto save = [&] {
    if (!checkpoint.empty()) state_.save(checkpoint);
    run_.journal.write_log(stage, state_.log);
  };
  save();

  Progress progress(run_.runner, "training the " + stage, options_.steps);
  std::string status;
  while (state_.step < options_.steps && (options_.patience == 0 || checks_since_best() < options_.patience)) {
    if (ranks_.any(run_.runner.cancelled())) {
      if (state_.weights.isfinite().all().item<bool>()) save();
      throw Interrupted(fmt::format("stopped at step {}{}", state_.step, checkpoint.empty() ? "" : " and saved"));
    }
    step();
    if (state_.step % options_.check_every == 0 || state_.step == options_.steps) {
      check(checkpoint);
      status =
          fmt::format("loss {:.4g}, validation {:.4g}", state_.log.back().train_loss, state_.log.back().valid_loss);
      save();
    }
    progress.update(state_.step, status);
  }
  save();
  state_.weights.copy_(state_.best);
  objective_.model().eval();
}

}  // namespace archcast::neural
