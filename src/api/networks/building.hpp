// Writes architectures as networks that other programs run.
#pragma once

#include "engine/onnx_session.hpp"
#include "io/read_options.hpp"
#include "neural/backend.hpp"

namespace archcast::api {

enum class NetworkFormat : std::uint8_t { onnx, torchscript };
inline constexpr std::array<std::string_view, 2> network_format_names{"onnx", "torchscript"};

struct BuildOptions {
  NetworkFormat format = NetworkFormat::onnx;
  /// With no supernet the weights are random. With no images its batch norms stay as its file has them.
  neural::ScoringOptions weights;
  int batch = 1;  ///< That of an ONNX file's input. 0 leaves it open, as it always is in TorchScript.
  std::uint64_t seed = 0;
  io::ModelInputs inputs;  ///< The sizes of a transformer's input.
};

class NetworkBuilder {
 public:
  /// `space` is for a supernet that names none. Throws a UserError if the supernet or its images cannot be used.
  NetworkBuilder(BuildOptions options, space::SpacePtr space, Runner runner);

  /// The supernet's own, if it is calibrated.
  const space::Space& space() const { return scorer_ ? scorer_->space() : *space_; }
  /// The resolutions that a calibrated supernet was trained at. Empty if there are none.
  std::vector<int> resolutions() const { return scorer_ ? scorer_->resolutions() : std::vector<int>(); }
  std::string_view extension() const { return options_.format == NetworkFormat::onnx ? ".onnx" : ".pt"; }

  /// Reads the images for these architectures. It must come before write().
  void prepare(std::span<const space::Architecture> architectures);
  /// Returns the accuracy that the written file has on the held-out images, or NaN if there are none.
  double write(const space::Architecture& architecture, const Path& file);

 private:
  neural::Classifier open(const Path& file, const graph::Shape& input);

  BuildOptions options_;
  space::SpacePtr space_;
  Runner runner_;
  std::unique_ptr<neural::SubnetScorer> scorer_;
  neural::SubnetWeights uncalibrated_;
  std::optional<engine::OnnxEnvironment> onnx_runtime_;
};

}  // namespace archcast::api
