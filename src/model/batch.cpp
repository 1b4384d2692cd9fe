#include "model/batch.hpp"

namespace archcast::model {

gp::FeatureBlocks Features::blocks_of(std::size_t output) const {
  gp::FeatureBlocks blocks = structure_blocks();
  if (!encoder) return blocks;
  const std::int64_t offset = gp::width_of(blocks);
  for (const gp::FeatureBlock& block : encoder->blocks_of(output)) blocks.emplace_back(block).first += offset;
  return blocks;
}

const gp::FeatureMatrix& Batch::structure() {
  if (!structure_) structure_ = features_.structure->compute(architectures_, runner_.threads);
  return *structure_;
}

const gp::FeatureMatrix& Batch::features(std::int64_t needed) {
  const std::int64_t width = gp::width_of(features_.structure_blocks());
  if (!features_.encoder || needed <= width || architectures_.empty()) return structure();
  if (!joined_) {
    const gp::FeatureMatrix learned = features_.encoder->features(architectures_, tasks_, runner_);
    joined_.emplace(learned.rows(), width + learned.cols());
    joined_->leftCols(width) = structure().leftCols(width);
    joined_->rightCols(learned.cols()) = learned;
  }
  return *joined_;
}

}  // namespace archcast::model
