#pragma once

#include <deque>

#include "neural/supernet/image_files.hpp"
#include "neural/supernet/supernet_file.hpp"
#include "neural/supernet/supernet_training.hpp"
#include "neural/training/loop.hpp"

namespace archcast::neural {

/// Trains the largest subnet on the labels, and sampled ones on its predictions too. Every rank draws the same subnets,
/// and takes its own part of each batch.
class SupernetObjective final : public Objective {
 public:
  /// Positions among the images, on the CPU.
  struct Split {
    Tensor train, valid;
  };

  SupernetObjective(const SupernetFile& supernet, const ImageFiles& images, Split split,
                    const SupernetTraining& options, Ranks ranks);

  torch::nn::Module& model() override { return network_; }
  std::int64_t size() const override { return split_.train.size(0); }
  bool repeats_itself() const override { return false; }
  bool has_small_operators() const override { return false; }
  bool streams() const override { return true; }

  void read_ahead(const Tensor& indices) override;
  Tensor loss(const Tensor& indices) override;
  /// Of the same sampled subnets each time, one for each batch.
  double validation_loss() override;

  /// Sets the supernet's batch-norm statistics to the subnet's, on the first training images.
  void calibrate(const space::Choices& choices, int resolution);
  /// In percent, on the held-out images and on this rank alone. It calibrates the subnet first.
  double accuracy(const space::Choices& choices, int resolution);

 private:
  struct Reading {
    Tensor indices;
    std::future<ImageSet> images;
  };

  /// This rank's rows of a tensor that has one for each image of a batch.
  Tensor own_part(const Tensor& rows) const;
  Reading start_reading(const Tensor& indices) const;
  ImageSet take_batch(const Tensor& indices);
  Tensor logits(const space::Choices& choices, const Tensor& images) const;

  Supernet& network_;
  torch::Device device_;
  std::vector<int> resolutions_;
  const ImageFiles& images_;
  Split split_;
  const SupernetTraining& options_;
  Ranks ranks_;
  std::deque<Reading> readings_;
};

}  // namespace archcast::neural
