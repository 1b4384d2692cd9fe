#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "eval/regression.hpp"
#include "io/array.hpp"
#include "io/array_file.hpp"
#include "measure/runtime.hpp"
#include "model/networks.hpp"
#include "neural/proxies/scores.hpp"
#include "neural/supernet/accuracy.hpp"
#include "neural/supernet/embedding.hpp"
#include "neural/supernet/supernet_training.hpp"
#include "search/problem.hpp"
#include "search/search.hpp"

namespace archcast::neural {

/// The score matching loss on some architectures.
struct ScoreLoss {
  double model = 0;
  double independent = 0;  ///< That of the best model which takes the nodes to be independent, as a baseline.
};

struct GeneratedSamples {
  std::vector<space::Architecture> valid;
  /// How many of the samples that were asked for were valid. Further ones were drawn in place of the others.
  std::size_t valid_at_first = 0;
};

/// Gives the weights of each layer of an architecture.
using SubnetWeights = std::function<std::vector<graph::WeightValues>(const space::Architecture&)>;

/// Everything that archcast does with LibTorch. This header does not include it: `neural` is a shared library that is
/// loaded when it is first needed, and that the light build leaves out.
class Backend : public model::NetworkLibrary {
 public:
  /// Such as "LibTorch 2.10.0 (CUDA 13.0)".
  virtual std::string version() const = 0;
  /// The number of the runner's GPU, or nothing for the CPU. Throws a UserError if there is no such device.
  virtual std::optional<int> chosen_gpu(const Runner& runner) const = 0;

  /// The bytes of a TorchScript export of the predictor, or of its score model if it has no outputs.
  virtual std::string torchscript_export(const model::Predictor& predictor) const = 0;

  virtual model::ScoreModel train_score_model(const model::ScoreData& data, const model::ScoreTraining& options,
                                              const model::TrainingRun& run) const = 0;
  virtual ScoreLoss score_loss(const model::ScoreModel& model, std::span<const space::Architecture> architectures,
                               std::uint64_t seed, const Runner& runner) const = 0;
  /// Gives fewer than `count` samples only if under a tenth are valid.
  virtual GeneratedSamples generate(const model::ScoreModel& model, int count, const model::SamplerOptions& options,
                                    std::uint64_t seed, const Runner& runner) const = 0;
  virtual void search_by_diffusion(search::Archive& archive, const model::ScoreModel& model,
                                   const search::DiffusionOptions& options, std::size_t budget,
                                   std::uint64_t seed) const = 0;

  /// LibTorch as a runtime: float32 and channels last, with random weights and batch norms folded in.
  virtual std::unique_ptr<measure::Runtime> make_runtime(std::uint64_t seed, const Runner& runner) const = 0;
  /// The graph must have layers, or a file with its weights.
  virtual ProxyScores score_proxies(const graph::Graph& graph, std::uint64_t seed, const Runner& runner) const = 0;
  /// The output of an operator fixture, by the code that this runtime times.
  virtual io::Array run_op_case(const io::ArrayGroup& test, const Runner& runner) const = 0;
  /// The bytes of a TorchScript file of the network, with its metadata as JSON in the attribute of that name.
  virtual std::string torchscript_network(const graph::Graph& graph, const graph::WeightedNetwork& network) const = 0;
  /// Runs such a file on the CPU.
  virtual Classifier load_network(const Path& file) const = 0;
  /// The supernet's weights, with the batch-norm statistics that its file holds. Those suit only its largest subnet.
  virtual SubnetWeights uncalibrated_weights(const space::Space& space, const Path& supernet) const = 0;

  virtual Embedding embed_images(const Path& folder, const EmbeddingOptions& options, const Runner& runner) const = 0;
  /// `start` is called with the images' fingerprint before training begins, and gives the file to save the supernet in.
  /// Under a launcher, only the first rank calls it and has a result.
  virtual std::optional<SupernetResult> train_supernet(const space::SpacePtr& space, const SupernetTraining& options,
                                                       const std::function<Path(std::uint64_t)>& start,
                                                       const model::TrainingRun& run) const = 0;
  /// Reads the supernet and lists the images. `space` is for a checkpoint that names none.
  virtual std::unique_ptr<SubnetScorer> open_supernet(const ScoringOptions& options, const space::SpaceSpec& space,
                                                      const Runner& runner) const = 0;

  /// The study's multilayer perceptron. It runs on the calling thread, so several can be fitted at once.
  virtual std::vector<double> predict_by_mlp(const eval::Regression& data, const Runner& runner) const = 0;
};

/// The one symbol that the shared library exports.
extern "C" __attribute__((visibility("default"))) const Backend* archcast_backend();

}  // namespace archcast::neural
