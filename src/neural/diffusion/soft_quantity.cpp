#include "neural/diffusion/soft_quantity.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "model/regressors/cost_regressor.hpp"
#include "model/regressors/layer_regressor.hpp"
#include "model/regressors/layer_transfer_regressor.hpp"
#include "model/regressors/operator_regressor.hpp"
#include "model/regressors/process_regressor.hpp"
#include "neural/predictor/new_task.hpp"

namespace archcast::neural {

bool SoftQuantity::exists_for(const search::Quantity& quantity) {
  const model::StructureFeatures& structure = *quantity.predictor->features.structure;
  const auto* exact = dynamic_cast<const model::CostRegressor*>(quantity.output.regressor.get());
  return (exact == nullptr || exact->column()) && structure.first_graph_column() == structure.width() &&
         (exact != nullptr || !quantity.output.regressor->reads_graphs()) &&
         model::as_operator_regressor(quantity.output.regressor) == nullptr &&
         dynamic_cast<const model::LayerTransferRegressor*>(quantity.output.regressor.get()) == nullptr;
}

SoftQuantity::SoftQuantity(const search::Quantity& quantity, torch::Device device)
    : predictor_(*quantity.predictor),
      device_(device),
      adjacency_(GraphBatch::of(*predictor_.space, {}).adjacency.to(device)),
      structure_(std::make_shared<StructureImpl>(*predictor_.features.structure,
                                                 quantity.exact || predictor_.features.derived)) {
  structure_->to(device);

  if (!quantity.exact && predictor_.features.encoder) {
    encoder_.emplace(predictor_, device);
    const auto* transfer = dynamic_cast<const model::TransferRegressor*>(quantity.output.regressor.get());
    const model::TaskCode& task = transfer != nullptr ? transfer->parts().task : quantity.task;
    task_ = (task.empty() || !encoder_->network().takes_tasks() ? torch::zeros({encoder_->network().task_width()})
                                                                : to_tensor(task))
                .to(device);
    // The network's outputs are the predictor's first.
    const std::int64_t output =
        std::ranges::find(predictor_.outputs, quantity.output.regressor, &model::Output::regressor) -
        predictor_.outputs.begin();
    if (encoder_->settings().noise > 0 && output < encoder_->settings().takes_task.size()) noise_aware_output_ = output;
  }
  if (!noise_aware_output_) function_ = twin_of(*quantity.output.regressor, quantity.task);
  logarithmic_ = !quantity.exact && predictor_.find_label(quantity.name)->transform == data::Transform::log;
}

SoftQuantity::Function SoftQuantity::twin_of(const model::Regressor& regressor, const model::TaskCode& task) {
  if (const auto* fitted = dynamic_cast<const model::ProcessRegressor*>(&regressor)) {
    const auto process = std::make_shared<TorchProcess>(fitted->model());
    process->to(device_);
    return [process](const Inputs& inputs) { return process->forward(inputs.features).select(1, field::value); };
  }
  if (const auto* layers = dynamic_cast<const model::LayerRegressor*>(&regressor)) {
    if (!layer_model_)
      layer_model_ = std::make_shared<TorchLayerModel>(predictor_.space, layers->model().tensors(), device_);
    return [layer_model = layer_model_, output = layers->index()](const Inputs& inputs) {
      return layer_model->forward(inputs.nodes, inputs.numbers, output).select(1, field::value);
    };
  }
  if (const auto* adapted = dynamic_cast<const model::TransferRegressor*>(&regressor)) {
    const auto transfer = std::make_shared<TorchTransfer>(*adapted, *predictor_.features.structure);
    transfer->to(device_);
    return [transfer, sources = twin_of_sources(adapted->parts().sources)](const Inputs& inputs) {
      return transfer->forward(sources(inputs), inputs.nodes, inputs.numbers).select(1, field::value);
    };
  }
  if (const auto* of_new_task = dynamic_cast<const model::NewTaskRegressor*>(&regressor)) {
    const auto mix = std::make_shared<TorchNewTask>(of_new_task->parts());
    mix->to(device_);
    return [mix, description = to_tensor(task, {1, std::ssize(task)}).to(device_),
            sources = twin_of_sources(of_new_task->parts().sources)](const Inputs& inputs) {
      return mix->forward(sources(inputs), description).select(1, field::value);
    };
  }
  const gp::FeatureBlocks& blocks = predictor_.features.structure->blocks();
  const auto log_costs = std::ranges::find(blocks, space::costs_table_name, &gp::FeatureBlock::name);
  const auto* exact = dynamic_cast<const model::CostRegressor*>(&regressor);
  if (exact == nullptr || log_costs == blocks.end()) fail("diffusion cannot be guided by this kind of regressor");
  return [column = log_costs->first + static_cast<std::int64_t>(exact->column().value())](const Inputs& inputs) {
    return inputs.features.select(1, column);
  };
}

SoftQuantity::Function SoftQuantity::twin_of_sources(const std::vector<model::RegressorPtr>& sources) {
  std::vector<Function> twins;
  for (const model::RegressorPtr& source : sources) twins.push_back(twin_of(*source, {}));
  return [twins](const Inputs& inputs) {
    std::vector<Tensor> values;
    for (const Function& twin : twins) values.push_back(twin(inputs));
    return torch::stack(values, 1);
  };
}

NetworkInput SoftQuantity::network_input(const Tensor& nodes, const Tensor& numbers, double noise) const {
  return {{nodes, adjacency_, numbers},
          torch::full({nodes.size(0)}, noise, nodes.options()),
          task_.expand({nodes.size(0), -1})};
}

Tensor SoftQuantity::value_at(const Tensor& nodes, const Tensor& numbers) const {
  const Tensor features =
      encoder_ ? encoder_->network().features(network_input(nodes, numbers, 0)) : structure_->forward(nodes, numbers);
  const Tensor value = function_({nodes, numbers, features}).to(torch::kFloat32);
  return logarithmic_ ? value.clamp_min(1e-20).log() : value;
}

Tensor SoftQuantity::operator()(const Tensor& nodes, const Tensor& numbers, double noise) const {
  if (noise_aware_output_)
    return encoder_->network()
        .forward(network_input(nodes, numbers, std::min(noise, encoder_->settings().noise)))
        .select(1, *noise_aware_output_);
  const auto index = predictor_.space->resolution_index();
  if (!layer_model_ || !index) return value_at(nodes, numbers);

  // The layer model costs each whole resolution anew, and has no gradient in it. So two are costed, and joined by a
  // line.
  const Tensor resolutions = numbers.select(1, *index);
  const Tensor least = (resolutions.detach().min() * 0.9).floor();
  const Tensor most = (resolutions.detach().max() * 1.1).ceil();
  const auto at = [&](const Tensor& resolution) {
    return value_at(nodes, numbers.select_scatter(resolution.expand_as(resolutions), 1, *index));
  };
  return torch::lerp(at(least), at(most), (resolutions / least).log() / (most / least).log());
}

}  // namespace archcast::neural
