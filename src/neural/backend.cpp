#include "neural/backend.hpp"

#include "model/export_metadata.hpp"
#include "neural/compute.hpp"
#include "neural/diffusion/guidance.hpp"
#include "neural/diffusion/score_objective.hpp"
#include "neural/layers/layer_model.hpp"
#include "neural/layers/layer_training.hpp"
#include "neural/predictor/network_encoder.hpp"
#include "neural/proxies/proxies.hpp"
#include "neural/runtime/torch_runtime.hpp"
#include "neural/supernet/embedding.hpp"
#include "neural/supernet/supernet_file.hpp"
#include "neural/torch.hpp"
#include "neural/torchscript/network_script.hpp"
#include "neural/torchscript/operator_script.hpp"
#include "neural/torchscript/predictor_script.hpp"
#include "neural/torchscript/score_script.hpp"
#include "neural/training/mlp.hpp"

namespace archcast::neural {
namespace {

class LibTorchBackend final : public Backend {
 public:
  std::string version() const override { return library_version(); }

  std::optional<int> chosen_gpu(const Runner& runner) const override {
    const torch::Device device = choose_device(runner);
    return device.is_cuda() ? std::optional<int>(device.index()) : std::nullopt;
  }

  std::shared_ptr<const model::Encoder> train_encoder(const model::Examples& examples,
                                                      const std::optional<data::ClassFeatures>& class_features,
                                                      const model::StructureFeatures& structure,
                                                      const model::PredictorTraining& options,
                                                      const model::TrainingRun& run) const override {
    return train_network_encoder(examples, class_features, structure, options, run);
  }

  std::shared_ptr<const model::Encoder> load_encoder(const model::StructureFeatures& structure,
                                                     const model::EncoderSettings& settings,
                                                     const io::TensorMap& tensors,
                                                     const Runner& runner) const override {
    return std::make_shared<NetworkEncoder>(structure, settings, tensors, choose_device(runner));
  }

  std::shared_ptr<const model::LayerModel> train_layer_model(const space::SpacePtr& space,
                                                             const model::LayerExamples& examples,
                                                             const model::LayerTraining& options,
                                                             const model::TrainingRun& run) const override {
    return std::make_shared<TorchLayerModel>(space, train_layer_tensors(*space, examples, options, run), torch::kCPU);
  }

  std::shared_ptr<const model::LayerModel> load_layer_model(const space::SpacePtr& space, const io::TensorMap& tensors,
                                                            const Runner& /*runner*/) const override {
    return std::make_shared<TorchLayerModel>(space, tensors, torch::kCPU);
  }

  std::string torchscript_export(const model::Predictor& predictor) const override {
    if (!predictor.space->has_points()) return script_operator_model(predictor);
    if (!model::has_torchscript_form(predictor))
      fail("TorchScript cannot build the graphs of {}, which this run reads; export it as safetensors{}",
           predictor.space->name(),
           predictor.needs_built_graphs() ? ", or train it without " + option_name("network")
                                          : ", or a close copy with " + option_name("compact"));
    return predictor.outputs.empty() ? script_score_model(predictor) : script_predictor(predictor);
  }

  model::ScoreModel train_score_model(const model::ScoreData& data, const model::ScoreTraining& options,
                                      const model::TrainingRun& run) const override {
    return train_score_network(data, options, run);
  }

  ScoreLoss score_loss(const model::ScoreModel& model, std::span<const space::Architecture> architectures,
                       std::uint64_t seed, const Runner& runner) const override {
    return Generator(model, at_full_precision(runner)).loss(architectures, seed);
  }

  GeneratedSamples generate(const model::ScoreModel& model, int count, const model::SamplerOptions& options,
                            std::uint64_t seed, const Runner& runner) const override {
    return Generator(model, runner).generate(count, options, seed);
  }

  void search_by_diffusion(search::Archive& archive, const model::ScoreModel& model,
                           const search::DiffusionOptions& options, std::size_t budget,
                           std::uint64_t seed) const override {
    Generator generator(model, archive.runner());
    sample_with_guidance(archive, generator, options, budget, seed);
  }

  std::unique_ptr<measure::Runtime> make_runtime(std::uint64_t seed, const Runner& runner) const override {
    return make_torch_runtime(seed, runner);
  }

  ProxyScores score_proxies(const graph::Graph& graph, std::uint64_t seed, const Runner& runner) const override {
    return neural::score_proxies(graph, seed, runner);
  }

  io::Array run_op_case(const io::ArrayGroup& test, const Runner& runner) const override {
    return device_output(test, runner);
  }

  std::string torchscript_network(const graph::Graph& graph, const graph::WeightedNetwork& network) const override {
    return script_network(graph, network);
  }

  Classifier load_network(const Path& file) const override { return load_scripted_network(file); }

  SubnetWeights uncalibrated_weights(const space::Space& space, const Path& supernet) const override {
    const auto network = SupernetFile::read(supernet, space.spec()).network;
    if (!network->space().spec().is_kind_of(space.spec()))
      fail("{0}: it is a supernet of {1}; add {2} {1}", supernet.string(), network->space().name(),
           option_name("space"));
    return [network](const space::Architecture& architecture) { return network->subnet(architecture).weight_values(); };
  }

  Embedding embed_images(const Path& folder, const EmbeddingOptions& options, const Runner& runner) const override {
    return embed_with_resnet18(folder, options, runner);
  }

  std::optional<SupernetResult> train_supernet(const space::SpacePtr& space, const SupernetTraining& options,
                                               const std::function<Path(std::uint64_t)>& start,
                                               const model::TrainingRun& run) const override {
    return train_supernet_on_images(space, options, start, run);
  }

  std::unique_ptr<SubnetScorer> open_supernet(const ScoringOptions& options, const space::SpaceSpec& space,
                                              const Runner& runner) const override {
    return make_subnet_scorer(options, space, runner);
  }

  std::vector<double> predict_by_mlp(const eval::Regression& data, const Runner& runner) const override {
    return fit_and_run_mlp(data, runner);
  }
};

}  // namespace

const Backend* archcast_backend() {
  static const LibTorchBackend backend;
  return &backend;
}

}  // namespace archcast::neural
