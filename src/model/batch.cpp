#include "model/batch.hpp"
#include "model/regressor.hpp"

namespace archcast::model {

gp::FeatureBlocks Features::blocks_of(std::size_t output, TaskEffect effect) const {
  gp::FeatureBlocks blocks = structure_blocks();
  if (!encoder) return blocks;
  const std::int64_t offset = gp::width_of(blocks);
  for (const gp::FeatureBlock& block : encoder->blocks_of(output, effect)) blocks.emplace_back(block).first += offset;
  return blocks;
}

std::vector<space::Architecture> Batch::held_at(const space::Numbers& constants) const {
  std::vector<space::Architecture> held;
  for (std::size_t variable = 0; variable < constants.size(); ++variable) {
    for (std::size_t row = 0; row < architectures_.size() && constants[variable] != space::unstated; ++row) {
      if (architectures_[row].numbers[variable] == constants[variable]) continue;
      if (held.empty()) held.assign(architectures_.begin(), architectures_.end());
      held[row].numbers[variable] = constants[variable];
      held[row].graph = nullptr;
    }
  }
  return held;
}

const data::Estimates& Batch::estimates_of(const Regressor& regressor) {
  if (const auto known = estimates_.find(&regressor); known != estimates_.end()) return known->second;
  return estimates_.emplace(&regressor, regressor.predict(*this)).first->second;
}

const gp::FeatureMatrix& Batch::structure() {
  if (structure_) return *structure_;
  if (features_.structure->of_graphs()) space().prepare_graphs(architectures_, runner_);
  structure_ = features_.structure->compute(architectures_, runner_.threads);
  return *structure_;
}

const gp::FeatureMatrix& Batch::features(std::int64_t needed) {
  const std::int64_t width = gp::width_of(features_.structure_blocks());
  if (!features_.encoder || needed <= width || architectures_.empty()) return structure();
  if (!joined_) {
    // The encoder keeps the space that it was made in, which may lack a function that was given since.
    std::vector<space::Architecture> with_graphs;
    if (space().built_graphs() != nullptr && features_.structure->of_graphs()) {
      space().prepare_graphs(architectures_, runner_);
      for (const space::Architecture& point : architectures_)
        with_graphs.emplace_back(point).graph = space().graph_of(point);
    }
    const gp::FeatureMatrix learned =
        features_.encoder->features(with_graphs.empty() ? architectures_ : with_graphs, tasks_, runner_);
    joined_.emplace(learned.rows(), width + learned.cols());
    joined_->leftCols(width) = structure().leftCols(width);
    joined_->rightCols(learned.cols()) = learned;
  }
  return *joined_;
}

}  // namespace archcast::model
