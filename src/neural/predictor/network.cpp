#include "neural/predictor/network.hpp"

#include "space/graph_features.hpp"

#include "neural/kernels/fast_ops.hpp"

namespace archcast::neural {

using torch::nn::Linear;

namespace {

GraphBatch outlines_in(const Tensor& numbers) {
  using Outline = space::GraphOutline;
  const Tensor all = numbers.slice(1, -Outline::size);
  const std::int64_t first_arc = static_cast<std::int64_t>(Outline::nodes) * Outline::columns;
  return {all.slice(1, 0, first_arc).reshape({-1, Outline::nodes, Outline::columns}),
          all.slice(1, first_arc).reshape({-1, Outline::nodes, Outline::nodes})};
}

}  // namespace

StandardiserImpl::StandardiserImpl(std::int64_t width) {
  centre_ = register_buffer("centre", torch::zeros({width}));
  scale_ = register_buffer("scale", torch::ones({width}));
}

void StandardiserImpl::fit(const Tensor& rows, double least) {
  const Tensor deviation = rows.std(0, false);
  centre_.copy_(rows.mean(0));
  scale_.copy_((deviation > 1e-5) / deviation.clamp_min(least));
}

Tensor StandardiserImpl::forward(const Tensor& x) const { return ((x - centre_) * scale_).clamp(-6, 6); }

NetworkImpl::NetworkImpl(const model::StructureFeatures& structure, const model::EncoderSettings& settings)
    : takes_task_(settings.takes_task), hidden_width_(settings.model.hidden), variables_(structure.space().numbers()) {
  const space::Space& space = structure.space();
  const model::PredictorOptions& options = settings.model;
  structure_ = register_module("structure", Structure(structure, options.structure));
  scale_structure_ = register_module("scale_structure", Standardiser(structure_->width()));
  // The node matrix itself reaches the hidden layers through the encoder, if there is one.
  // The node matrix of columns holds only bins, so they have an encoder only if they have graphs.
  reads_outline_ = structure.of_graphs();
  const bool has_encoder = options.encoder.layers > 0 && (space.shape().suits_encoder || reads_outline_);
  const int conditions = std::max(1, static_cast<int>(variables_.size())) + 1;
  if (has_encoder && reads_outline_) {
    encoder_ = register_module(
        "encoder", GraphEncoder(options.encoder, space::GraphOutline::nodes, space::GraphOutline::columns, conditions));
  } else if (has_encoder) {
    using enum GraphEncoderImpl::Placing;
    encoder_ = register_module("encoder", GraphEncoder(options.encoder, space.nodes(), space.operations(), conditions,
                                                       space.shape().shared_arcs ? by_position : by_degrees));
    skipped_columns_ = space.nodes() * space.operations();
  }
  if (!space.shape().raw_features) skipped_columns_ = structure.first_graph_column();
  const std::int64_t joined = structure_->width() - skipped_columns_ + 1 + (has_encoder ? options.encoder.width : 0);
  join_ = register_module("join", Linear(joined, hidden_width_));
  hidden_ = register_module("hidden", Linear(hidden_width_, hidden_width_));
  outputs_ = register_module("outputs", Linear(hidden_width_, std::ssize(takes_task_)));
  task_features_ = settings.task_features;
  if (settings.feature_width > 0) {
    tasks = register_module("tasks", TaskEncoder(options.task, settings.feature_width));
    learned_width_ = tasks->width();
    image_statistics_ = TaskEncoderImpl::statistics;
    identity_width_ = tasks->feature_width();
  }
  const std::int64_t statistics = image_statistics_ + task_features_;
  if (statistics == 0) return;
  scale_statistics_ = register_module("scale_statistics", Standardiser(statistics));
  statistics_range_ = register_buffer("statistics_range", torch::zeros({2, statistics}));
  join_task_ = register_module("join_task", Linear(learned_width_ + statistics, hidden_width_));
  task_hidden_ = register_module("task_hidden", Linear(hidden_width_, hidden_width_));
  task_outputs_ =
      register_buffer("task_outputs", to_tensor(std::vector<float>(takes_task_.begin(), takes_task_.end())));
}

void NetworkImpl::fit_scaling(const GraphBatch& graphs, const Tensor& task_statistics) {
  scale_structure_->fit(structure_(graphs.nodes, graphs.numbers));
  if (!takes_tasks()) return;
  scale_statistics_->fit(task_statistics);
  statistics_range_.copy_(torch::stack({task_statistics.amin(0), task_statistics.amax(0)}));
}

Tensor NetworkImpl::conditions(const Tensor& numbers, const Tensor& noise) const {
  std::vector<Tensor> columns;
  for (std::int64_t index = 0; index < variables_.size(); ++index) {
    const space::NumberVariable& variable = variables_[index];
    const Tensor column = numbers.narrow(1, index, 1);
    columns.push_back(variable.logarithmic ? 4 * (column / variable.usual).log()
                                           : 2 * (column - variable.usual) / (variable.most - variable.least));
  }
  // Stored networks of spaces with no numbers have a column for one all the same.
  if (columns.empty()) columns.push_back(torch::zeros_like(noise));
  columns.push_back(noise);
  return torch::cat(columns, 1);
}

NetworkImpl::Layers NetworkImpl::run(const NetworkInput& input) {
  const GraphBatch& graphs = input.graphs;
  Layers layers{structure_(graphs.nodes, graphs.numbers)};
  const Tensor noise = input.noise.log1p().unsqueeze(1);
  std::vector<Tensor> parts{scale_structure_(layers.structure).slice(1, skipped_columns_), noise};
  if (encoder_) {
    const GraphBatch read = reads_outline_ ? outlines_in(graphs.numbers) : graphs;
    parts.push_back(encoder_(read.nodes, read.adjacency, conditions(graphs.numbers, noise)).mean(1));
  }
  const Tensor joined = linear(torch::cat(parts, 1), join_);
  layers.hidden = joined + linear(torch::silu(joined), hidden_);
  layers.plain = linear(layers.hidden, outputs_);
  if (!takes_tasks()) return layers;

  layers.of_task =
      linear(torch::cat({input.task.slice(1, 0, learned_width_), scale_statistics_(statistics_in(input.task))}, 1),
             join_task_);
  layers.task_hidden = task_layer(joined + layers.of_task);
  layers.plain = (layers.plain * (1 - task_outputs_)) + (linear(layers.task_hidden, outputs_) * task_outputs_);
  return layers;
}

Tensor NetworkImpl::statistics_in(const Tensor& task) const {
  Tensor of_images = task.narrow(1, learned_width_, image_statistics_);
  return task_features_ == 0 ? of_images : torch::cat({of_images, task.slice(1, -task_features_)}, 1);
}

Tensor NetworkImpl::task_layer(const Tensor& joined) { return joined + linear(torch::silu(joined), task_hidden_); }

Tensor NetworkImpl::forward(const NetworkInput& input) { return run(input).plain; }

Tensor NetworkImpl::features(const NetworkInput& input) {
  const Layers layers = run(input);
  if (!takes_tasks()) return torch::cat({layers.structure, layers.hidden, layers.plain}, 1);
  // A task far from those of training would take the Matérn kernel out of reach of all its rows, and with it what that
  // knows of architectures. So it sees statistics held to their range, and only the linear kernel sees them as they
  // are.
  const Tensor statistics = statistics_in(input.task);
  const Tensor identity = input.task.narrow(1, learned_width_ + image_statistics_, identity_width_);
  const Tensor bounded = statistics.clamp(statistics_range_[0], statistics_range_[1]);
  // No row shows how a task beyond those ranges orders architectures. In these, it fades to a task of their middle.
  const Tensor middle = statistics_range_.mean(0);
  const Tensor beyond = (statistics - bounded).abs() / (statistics_range_[1] - statistics_range_[0] + 0.01);
  const Tensor faded = middle + ((bounded - middle) * (-beyond.sum(1, true)).exp());
  // The structure features are standardised, so the bias stands for an average architecture.
  const Tensor task_alone = task_layer(layers.of_task + join_->bias);
  return torch::cat({layers.structure, layers.hidden, bounded, scale_statistics_(statistics), identity,
                     layers.task_hidden, layers.plain, faded, task_alone},
                    1);
}

gp::FeatureBlocks NetworkImpl::blocks_of(std::size_t output, model::TaskEffect effect) const {
  using Kind = gp::FeatureBlock::Kind;
  gp::FeatureBlocks all;
  gp::FeatureBlocks used;
  const auto add = [&](bool use, const char* name, std::int64_t size, Kind kind) {
    const gp::FeatureBlock block = gp::add_block(all, name, size, kind);
    if (use && size > 0) used.push_back(block);
  };
  const bool task = takes_task_[output];
  const bool interacts = task && effect == model::TaskEffect::interaction;
  add(!task, "hidden", hidden_width_, Kind::learned);
  const std::int64_t statistics = image_statistics_ + task_features_;
  if (takes_tasks()) {
    add(interacts, "bounded task statistics", statistics, Kind::numeric);
    add(task, "task statistics", statistics, Kind::vector);
    add(task, "task identity", identity_width_, Kind::vector);
    add(interacts, "hidden with the task", hidden_width_, Kind::learned);
  }
  const auto before = static_cast<std::int64_t>(output);
  add(false, "earlier outputs", before, Kind::learned);
  add(!task || interacts, "plain", 1, Kind::learned);
  if (task && !interacts) {
    add(false, "later outputs", std::ssize(takes_task_) - before - 1, Kind::learned);
    add(true, "faded task statistics", statistics, Kind::numeric);
    add(true, "hidden of the task alone", hidden_width_, Kind::learned);
  }
  return used;
}

std::int64_t NetworkImpl::task_width() const {
  return takes_tasks() ? learned_width_ + image_statistics_ + identity_width_ + task_features_ : 1;
}

}  // namespace archcast::neural
